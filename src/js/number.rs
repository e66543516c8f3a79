/// `Number.MAX_SAFE_INTEGER`.
pub const MAX_SAFE_INTEGER: f64 = 9_007_199_254_740_991.0;

/// Appends `String(number)`.
pub fn push_number(out: &mut String, number: f64) {
    // Most numbers are counts and sizes, which are several times quicker to print as integers.
    if f64::from(number as u32) == number {
        return out.push_str(itoa::Buffer::new().format(number as u32));
    }
    out.push_str(ryu_js::Buffer::new().format(number));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prints_as_javascript_does() {
        for (number, expected) in [(1e21, "1e+21"), (1.5, "1.5"), (-0.0, "0"), (100.0, "100"), (f64::NAN, "NaN")] {
            let mut out = String::new();
            push_number(&mut out, number);
            assert_eq!(out, expected);
        }
    }
}
