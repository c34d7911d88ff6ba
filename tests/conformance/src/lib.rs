//! The rules of the `jobs` contract, as tests that any backend can run.
