//! LSF's ways of writing an amount of memory.

use muster_model::{Size, SizeUnit};

/// What a job used: `41 Mbytes` or `5.2 Gbytes`.
pub fn usage(size: Size, smallest: SizeUnit) -> String {
    let unit = fitting_unit(size, smallest);
    let decimals = usize::from(unit > SizeUnit::Mega);
    let count = format!("{:.decimals$}", size.count(unit));
    format!("{} {}bytes", count.trim_end_matches(".0"), unit.letter())
}

/// A limit, in the largest unit that gives it exactly: `8 G` or `5000 K`.
pub fn limit(size: Size) -> String {
    let is_exact = |&unit: &SizeUnit| size.count(unit) >= 1.0 && size.count(unit).fract() == 0.0;
    let unit = SizeUnit::ALL.into_iter().rfind(is_exact).unwrap_or(SizeUnit::Kilo);
    format!("{:.0} {}", size.count(unit), unit.letter())
}

/// In a unit that the user chose: `0.01G`.
pub fn in_unit(size: Size, unit: SizeUnit) -> String {
    format!("{:.2}{}", size.count(unit), unit.letter())
}

/// The largest unit that `size` fills, but none below `smallest`.
pub fn fitting_unit(size: Size, smallest: SizeUnit) -> SizeUnit {
    let filled = SizeUnit::ALL.into_iter().rfind(|&unit| size.count(unit) >= 1.0);
    filled.map_or(smallest, |unit| unit.max(smallest))
}

#[cfg(test)]
mod tests {
    use muster_model::SizeUnit::{Giga, Kilo, Mega};

    use super::*;

    #[test]
    fn sizes_read_as_in_lsf() {
        assert_eq!(usage(Size(0), Mega), "0 Mbytes");
        assert_eq!(usage(Size::of(40.7, Mega), Mega), "41 Mbytes");
        assert_eq!(usage(Size::of(5.2, Giga), Mega), "5.2 Gbytes");
        assert_eq!(usage(Size::of(10.0, Giga), Mega), "10 Gbytes");
        assert_eq!(usage(Size::of(512.0, Mega), Giga), "0.5 Gbytes");
        assert_eq!(limit(Size::of(8.0, Giga)), "8 G");
        assert_eq!(limit(Size::of(100.0, Mega)), "100 M");
        assert_eq!(limit(Size::of(5000.0, Kilo)), "5000 K");
        assert_eq!(in_unit(Size::of(10.0, Mega), Giga), "0.01G");
    }
}
