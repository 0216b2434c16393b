//! Table tests of the grouping.
