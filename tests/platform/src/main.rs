//! See [`jobs_test_support::puppet`].

fn main() -> std::io::Result<()> {
    jobs_test_support::puppet::main()
}
