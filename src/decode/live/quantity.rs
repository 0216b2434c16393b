//! Kubernetes' quantities, such as `250m` and `1.5Gi`.

use crate::decode::field::Field;
use crate::decode::problem::Result;
use crate::model::demand::Resources;

/// A map of resources, in the scheduler's units.
pub fn resources(field: &Field) -> Result<Resources> {
    map_of(field, parse_amount)
}

/// A map of ratios, by resource.
pub fn thousandths(field: &Field) -> Result<Resources> {
    map_of(field, |_, text| parse(text, 3))
}

fn map_of(field: &Field, parse: fn(&str, &str) -> Option<i64>) -> Result<Resources> {
    let amount = |entry: &Field| {
        let parsed = match entry.as_str() {
            Some(text) => parse(entry.key, text),
            None => parse(entry.key, &entry.to_json().to_string()),
        };
        let message = || format!("`{}` is not a quantity", entry.key);
        parsed.ok_or_else(|| entry.problem(message(), "use a value such as `250m` or `1Gi`"))
    };
    let entries = field.entries()?;
    entries
        .iter()
        .map(|it| Ok((it.key.into(), amount(it)?)))
        .collect()
}

/// In the scheduler's unit for that resource, which for CPU is a thousandth.
pub fn parse_amount(resource: &str, text: &str) -> Option<i64> {
    // A quota has `requests.cpu` and `limits.cpu`.
    let is_cpu = matches!(resource, "cpu" | "requests.cpu" | "limits.cpu");
    parse(text, if is_cpu { 3 } else { 0 })
}

/// The quantity times ten to the power of `shift`, rounded up.
fn parse(text: &str, shift: i32) -> Option<i64> {
    let text = text.strip_prefix('+').unwrap_or(text);
    let end = text.find(|c: char| !c.is_ascii_digit() && c != '.');
    let (number, suffix) = text.split_at(end.unwrap_or(text.len()));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: u128 = [whole, fraction].concat().parse().ok()?;

    let (twos, tens) = powers_of(suffix)?;
    let tens = tens
        .saturating_add(shift)
        .saturating_sub(fraction.len().try_into().ok()?);
    let (value, scale) = (
        digits.saturating_mul(1 << twos),
        10_u128.saturating_pow(tens.unsigned_abs()),
    );
    let value = if tens < 0 {
        value.div_ceil(scale)
    } else {
        value.saturating_mul(scale)
    };
    Some(value.try_into().unwrap_or(i64::MAX))
}

/// The powers of two and of ten that a suffix stands for.
fn powers_of(suffix: &str) -> Option<(u32, i32)> {
    const BINARY: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
    const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];

    if let Some((_, twos)) = BINARY
        .into_iter()
        .zip((10..).step_by(10))
        .find(|it| it.0 == suffix)
    {
        return Some((twos, 0));
    }
    let named = DECIMAL
        .into_iter()
        .zip((-9..).step_by(3))
        .find(|it| it.0 == suffix);
    let exponent = || suffix.strip_prefix(['e', 'E'])?.parse().ok();
    Some((0, named.map(|it| it.1).or_else(exponent)?))
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn quantities_are_read_as_the_scheduler_reads_them() {
        for (text, shift, expected) in [
            ("250m", 3, Some(250)),
            ("0.1", 3, Some(100)),
            ("100500u", 3, Some(101)),
            ("1.5Gi", 0, Some(3 << 29)),
            ("129e6", 0, Some(129_000_000)),
            ("2E", 0, Some(2_000_000_000_000_000_000)),
            ("1288490188800m", 0, Some(1_288_490_189)),
            ("9e99", 0, Some(i64::MAX)),
            ("1GB", 0, None),
            ("-1", 0, None),
            ("", 0, None),
        ] {
            assert_eq!(parse(text, shift), expected, "{text}");
        }
    }
}
