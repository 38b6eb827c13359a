//! The executor's contract, proved through its public API: one module per topic, in one binary so
//! that it links once.
