//! The parts of event names that all components share.

use crate::{Error, Result};

/// The longest vendor names have about 150 bytes.
pub(crate) const MAX_NAME_BYTES: usize = 1024;
const MOST_SUGGESTIONS: usize = 3;
const LEAST_SIMILARITY: f64 = 0.6;

/// Splits `component:::rest`, trimming both.
pub(crate) fn split_component(name: &str) -> Result<(Option<&str>, &str)> {
    if name.len() > MAX_NAME_BYTES {
        return Err(Error::invalid(format!("an event name is over {MAX_NAME_BYTES} bytes long")));
    }
    let (component, rest) = match name.split_once(":::") {
        Some((component, rest)) => (Some(component.trim()), rest.trim()),
        None => (None, name.trim()),
    };
    if rest.is_empty() {
        return Err(Error::invalid(format!("the event name {name:?} is empty")));
    }
    Ok((component, rest))
}

/// What follows `sde:::`. The program chose it, so its letter case and its slashes are its own.
pub(crate) fn published_name(event: &str) -> Option<&str> {
    let (prefix, name) = event.split_at_checked("sde:::".len())?;
    prefix.eq_ignore_ascii_case("sde:::").then_some(name)
}

/// Splits a list at commas and white space, except within `pmu/a=1,b=2/` and `NAME[0, 1]`.
pub(crate) fn split_list(list: &str) -> Vec<&str> {
    let (mut in_slashes, mut in_brackets, mut in_quotes) = (false, false, false);
    let (mut names, mut start) = (Vec::new(), 0);
    for (at, c) in list.char_indices() {
        match c {
            '\'' if in_slashes => in_quotes = !in_quotes,
            _ if in_quotes => {}
            '/' if in_slashes => in_slashes = false,
            '/' => {
                in_slashes =
                    published_name(&list[start..]).is_none() || list[at..].starts_with("/name=")
            }
            '[' | ']' => in_brackets = c == '[',
            _ => {}
        }
        if (c == ',' || c.is_whitespace()) && !in_slashes && !in_brackets {
            names.push(&list[start..at]);
            start = at + c.len_utf8();
        }
    }
    names.into_iter().chain([&list[start..]]).filter(|name| !name.is_empty()).collect()
}

/// Splits what stands between an event's slashes at commas, except within quotes.
pub(crate) fn split_terms(terms: &str) -> Vec<&str> {
    let mut in_quotes = false;
    let is_separator = |c: char| {
        in_quotes ^= c == '\'';
        c == ',' && !in_quotes
    };
    terms.split(is_separator).map(str::trim).filter(|term| !term.is_empty()).collect()
}

/// A decimal number, or a hexadecimal one after `0x`.
pub(crate) fn parse_number(text: &str) -> Option<u64> {
    let text = text.trim();
    match text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}

/// `text` without `prefix`, in any letter case.
pub(crate) fn strip_prefix<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix).then_some(rest)
}

/// The few `known` names most like `name`, best first.
pub(crate) fn closest<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let name = name.to_lowercase();
    let base = name.split(':').next().unwrap_or_default();
    let similarity = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        // People leave out the `PAPI_`, and add qualifiers.
        let spellings = [&candidate, candidate.trim_start_matches("papi_")];
        let pairs = spellings.into_iter().flat_map(|known| [(&*name, known), (base, known)]);
        // Most differ too much in length to be alike, which is far quicker to see.
        let may_be_alike = |(a, b): &(&str, &str)| {
            a.len().min(b.len()) as f64 >= LEAST_SIMILARITY * a.len().max(b.len()) as f64
        };
        let pairs = pairs.filter(may_be_alike);
        pairs.map(|(a, b)| strsim::normalized_damerau_levenshtein(a, b)).fold(0.0, f64::max)
    };
    let mut scored: Vec<_> = known.map(|candidate| (similarity(candidate), candidate)).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let least = scored.first().map_or(0.0, |best| best.0 - 0.1).max(LEAST_SIMILARITY);
    scored.dedup_by_key(|(_, candidate)| *candidate);
    let close = scored.into_iter().take_while(|(score, _)| *score >= least);
    close.take(MOST_SUGGESTIONS).map(|(_, candidate)| candidate).collect()
}

/// Splits `key=value` or a bare `key`.
pub(crate) fn split_setting(text: &str) -> (&str, Option<&str>) {
    text.split_once('=').map_or((text, None), |(key, value)| (key.trim(), Some(value.trim())))
}

/// A name of the form `base:key=value:flag`, from which a component takes what it understands.
#[derive(Clone, Debug)]
pub(crate) struct Qualified<'a> {
    pub(crate) base: &'a str,
    remaining: Vec<(&'a str, Option<&'a str>)>,
}

impl<'a> Qualified<'a> {
    pub(crate) fn parse(name: &'a str) -> Self {
        let mut parts = name.split(':').map(str::trim);
        let base = parts.next().unwrap_or_default();
        Self { base, remaining: parts.filter(|part| !part.is_empty()).map(split_setting).collect() }
    }

    /// Takes `key=value`. A bare `key` gives an empty value.
    pub(crate) fn take(&mut self, key: &str) -> Result<Option<&'a str>> {
        let taken = self.remaining.extract_if(.., |(name, _)| name.eq_ignore_ascii_case(key));
        let values: Vec<_> = taken.map(|(_, value)| value.unwrap_or_default()).collect();
        if values.iter().any(|value| !value.eq_ignore_ascii_case(values[0])) {
            return Err(Error::invalid(format!(":{key} is given twice, with different values")));
        }
        Ok(values.first().copied())
    }

    /// Takes `key`, `key=1` or `key=0`.
    pub(crate) fn take_flag(&mut self, key: &str) -> Result<Option<bool>> {
        match self.take(key)? {
            None => Ok(None),
            Some("" | "1") => Ok(Some(true)),
            Some("0") => Ok(Some(false)),
            Some(other) => Err(Error::invalid(format!(":{key} is 0 or 1, not {other:?}"))),
        }
    }

    /// Takes `key=N`.
    pub(crate) fn take_number<T: TryFrom<u64>>(&mut self, key: &str) -> Result<Option<T>> {
        let number = |text: &str| {
            parse_number(text).and_then(|number| number.try_into().ok()).ok_or_else(|| {
                Error::invalid(format!(":{key} needs a number, as in :{key}=0, not {text:?}"))
            })
        };
        self.take(key)?.map(number).transpose()
    }

    /// The qualifiers not yet taken, each after a colon.
    pub(crate) fn suffix(&self) -> String {
        let written = |&(key, value): &(&str, Option<&str>)| match value {
            Some(value) => format!(":{key}={value}"),
            None => format!(":{key}"),
        };
        self.remaining.iter().map(written).collect()
    }

    /// Refuses any qualifier not yet taken, naming the `accepted` ones.
    pub(crate) fn finish(&self, accepted: &str) -> Result<()> {
        if self.remaining.is_empty() {
            return Ok(());
        }
        Err(Error::invalid(format!("unknown qualifier {}", self.suffix()))
            .with_remedy(format!("this event takes {accepted}")))
    }
}

/// `name` without its `:device=all`, if it has that.
pub(crate) fn without_all_devices(name: &str) -> Option<String> {
    let is_all = |part: &&str| part.replace(' ', "").eq_ignore_ascii_case("device=all");
    let others = || name.split(':').filter(|part| !is_all(part)).collect::<Vec<_>>().join(":");
    name.split(':').skip(1).any(|part| is_all(&part)).then(others)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn lists_split_outside_slashes_and_brackets() {
        let names = split_list(" a, cpu/event=1, umask=2/u\r\nTCC_HIT[0],,b ");
        assert_eq!(names, ["a", "cpu/event=1, umask=2/u", "TCC_HIT[0]", "b"]);
    }

    #[test]
    fn qualifiers_are_taken_in_any_case_and_leftovers_are_refused() {
        let mut name = Qualified::parse("power : DEVICE=0x2:odd");
        assert_eq!((name.base, name.take_number("device").unwrap()), ("power", Some(2u32)));
        assert!(name.finish(":device=N").unwrap_err().message().contains(":odd"));
        assert!(Qualified::parse("a:d=1:d=2").take("d").is_err());
        assert!(Qualified::parse("a:d=-1").take_number::<u32>("d").is_err());
    }

    #[test]
    fn empty_and_overlong_names_are_refused() {
        for bad in ["", "  ", "cuda:::", &"x".repeat(MAX_NAME_BYTES + 1)] {
            assert!(split_component(bad).is_err());
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn a_list_gives_back_its_names(
            names in prop::collection::vec("[a-zé:=]{1,8}(/[a-z,=]{1,8}/)?", 0..6),
            gap in "[, \t\r\n]{1,3}",
        ) {
            let list = names.join(&gap);
            prop_assert_eq!(split_list(&list), names);
        }

        #[test]
        fn qualifiers_survive_being_written_out(name in "[a-zé0-9:= ]{0,24}") {
            let suffix = Qualified::parse(&name).suffix();
            prop_assert_eq!(Qualified::parse(&suffix).suffix(), suffix.clone());
        }
    }

    #[test]
    fn a_slash_in_a_published_name_opens_nothing() {
        let names = ["sde:::train/tokens", "cpu/a=1,b=2/", "SDE:::x/name='a, b'/", "faults"];
        assert_eq!(split_list(&names.join(",")), names);
    }
}
