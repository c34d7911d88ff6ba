//! Stands in for PowerShell in the tests on Windows.

fn main() -> std::io::Result<()> {
    jobs_test_support::puppet::main()
}
