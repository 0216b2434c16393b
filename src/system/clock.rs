//! The time of day.

/// The time in the form that Kubernetes uses, such as `2030-01-31T12:00:00Z`.
pub fn now() -> String {
    format!("{:.0}", jiff::Timestamp::now())
}

pub fn unix_seconds() -> i64 {
    jiff::Timestamp::now().as_second()
}
