//! Counts and sizes, for people.

/// `15,008`.
pub(crate) fn grouped(number: usize) -> String {
    let mut text = number.to_string();
    for at in (1..text.len()).rev().skip(2).step_by(3) {
        text.insert(at, ',');
    }
    text
}

/// `1 kernel`, `2,613 binaries`.
pub(crate) fn counted(number: usize, noun: &str) -> String {
    match (number, noun.strip_suffix('y')) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{} {stem}ies", grouped(number)),
        (_, None) => format!("{} {noun}s", grouped(number)),
    }
}

/// Three significant digits in powers of 1000, as package indexes show sizes: `812 B`, `4.10 kB`.
pub(crate) fn size(bytes: u64) -> String {
    if bytes < 1000 {
        return format!("{bytes} B");
    }
    let (mut value, mut unit) = (bytes as f64 / 1e3, 0);
    while value >= 999.5 {
        (value, unit) = (value / 1e3, unit + 1);
    }
    let decimals = usize::from(value < 99.95) + usize::from(value < 9.995);
    format!("{value:.decimals$} {}", ["kB", "MB", "GB", "TB", "PB", "EB"][unit])
}

/// `+1.20 MB`, or nothing for no change.
pub(crate) fn size_change(old: u64, new: u64) -> String {
    match new.cmp(&old) {
        std::cmp::Ordering::Greater => format!("+{}", size(new - old)),
        std::cmp::Ordering::Less => format!("-{}", size(old - new)),
        std::cmp::Ordering::Equal => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_well_at_their_boundaries() {
        assert_eq!([0, 999, 1000, 1_234_567].map(grouped), ["0", "999", "1,000", "1,234,567"]);
        assert_eq!(
            [999, 1000, 9_996, 99_960, 999_499, 999_500, u64::MAX].map(size),
            ["999 B", "1.00 kB", "10.0 kB", "100 kB", "999 kB", "1.00 MB", "18.4 EB"]
        );
        assert_eq!([1, 2].map(|number| counted(number, "binary")), ["1 binary", "2 binaries"]);
    }
}
