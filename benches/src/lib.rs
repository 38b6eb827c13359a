//! Benchmarks beside other executors.
