//! A reference executor and plan checker for the eggplan optimizer.
