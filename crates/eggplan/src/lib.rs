//! A cost-based SQL optimizer framework whose memo is an e-graph.
