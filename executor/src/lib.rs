//! A cooperative async executor for programs that run in frames.
