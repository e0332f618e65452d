//! Lists of events as `perf stat -e` takes them: braces, modifiers and wildcards.

use std::collections::HashMap;

use crate::drivers::perf::tracepoint;
use crate::event::label::{Labelled, join_slashes, split_slashes};
use crate::event::name::published_name;
use crate::event::name::{split_list, split_setting, split_terms, strip_prefix};
use crate::event_set::MAX_EVENTS;
use crate::{Error, Host, Result};

const MODIFIERS: &str = "ukhIGHpPSDWeb";
/// Between an event and its number, where several groups have it.
pub(crate) const REPEAT_MARK: char = '#';

pub(super) struct Reader<'a> {
    pub(super) host: &'a Host,
    /// Whether a name means something as it stands. A vendor's unit mask can look like modifiers.
    pub(super) is_known: &'a dyn Fn(&str) -> bool,
    pub(super) counts_whole_cpus: bool,
}

/// A part of a list that is in braces or between them.
#[derive(Debug, PartialEq)]
struct Part<'a> {
    members: Vec<&'a str>,
    /// What follows the closing brace and its colon; `None` outside braces.
    modifiers: Option<&'a str>,
}

impl Reader<'_> {
    /// Names as an event set takes them, each labelled as it was written.
    pub(super) fn names(&self, lists: &[String]) -> Result<Vec<String>> {
        let parts = lists.iter().map(|list| parts(list)).collect::<Result<Vec<_>>>()?;
        let (mut names, mut seen) = (Vec::new(), HashMap::<String, (String, usize)>::new());
        for (number, Part { members, modifiers }) in (1..).zip(parts.into_iter().flatten()) {
            let members = members.into_iter().map(|member| self.matching(member));
            let members = members.collect::<Result<Vec<_>>>()?.concat();
            // A weak group may be broken up.
            let is_group = members.len() > 1 && modifiers.is_some_and(|it| !it.contains('W'));
            let shared = modifiers.unwrap_or_default().replace('W', "");
            for member in members {
                let written = if shared.is_empty() { member } else { format!("{member}:{shared}") };
                let Labelled { event, name, .. } = Labelled::parse(&written);
                let event = self.translated(&event).map_err(|error| error.about(&written))?;
                let (first, times) =
                    seen.entry(name.to_lowercase()).or_insert_with(|| (event.clone(), 0));
                if !first.eq_ignore_ascii_case(&event) {
                    return Err(Error::invalid(format!(
                        "{first} and {event} are both named {name}"
                    )));
                }
                if published_name(first) != published_name(&event) {
                    return Err(Error::invalid(format!("{first} and {event} differ only in letter case, which results do not tell apart"))
                        .with_remedy(format!("name one, as in {event}/name=other/")));
                }
                if *times > 0 && !is_group {
                    continue;
                }
                *times += 1;
                // Each group needs a count of its own, from the same stretches of time.
                let name = if *times > 1 { &format!("{name}{REPEAT_MARK}{times}") } else { name };
                let perf_group = is_group.then_some(number);
                names.push(Labelled { event: event.into(), name, perf_group }.spelt());
                if names.len() > MAX_EVENTS {
                    return Err(Error::invalid(format!("the list has over {MAX_EVENTS} events")));
                }
            }
        }
        Ok(names)
    }

    /// The tracepoints that a pattern such as `sched:*:k` stands for; any other name as it is.
    fn matching(&self, written: &str) -> Result<Vec<String>> {
        let is_pattern =
            written.contains(['*', '?']) || (written.contains('[') && !(self.is_known)(written));
        let mut pieces = written.splitn(3, ':');
        let (Some(system), Some(event)) = (pieces.next(), pieces.next()) else {
            return Ok(vec![written.to_owned()]);
        };
        // Vendors write `NAME[0]:device=1`, and PAPI `component:::`.
        if !is_pattern || event.is_empty() || written.contains(['/', '=']) {
            return Ok(vec![written.to_owned()]);
        }
        let rest = pieces.next().map(|rest| format!(":{rest}")).unwrap_or_default();
        let found =
            tracepoint::matching(self.host, system, event).map_err(|it| it.about(written))?;
        Ok(found.into_iter().map(|name| name + &rest).collect())
    }

    /// The event with our qualifiers in place of perf's modifiers, and without its sampling terms.
    fn translated(&self, written: &str) -> Result<String> {
        // Another component's name may end in any word, and be known only inside the program.
        if written.contains(":::") && strip_prefix(written, "perf_event:::").is_none() {
            return Ok(written.to_owned());
        }
        let slashes = split_slashes(written);
        let is_counted = |term: &&str| !matches!(split_setting(term), ("period" | "freq", Some(_)));
        let plain = match slashes {
            Some((base, terms, modifiers)) if !split_terms(terms).iter().all(is_counted) => {
                let terms: Vec<_> = split_terms(terms).into_iter().filter(is_counted).collect();
                return self.translated(&join_slashes(base, &terms, modifiers));
            }
            _ => without_modifiers(written),
        };
        let letters = written[plain.len()..].replace(':', "");
        if letters.chars().all(|it| "uk".contains(it)) && letters.len() < 2
            || (self.is_known)(written)
        {
            return Ok(written.to_owned());
        }
        let has = |letter| letters.contains(letter);
        if has('I') && self.counts_whole_cpus {
            return Err(Error::invalid(
                "the modifier I, which leaves out idle time, is not supported",
            ));
        }
        // The others choose how to sample or to schedule, and change no count.
        let qualifiers = [
            (has('u'), ":u"),
            (has('k'), ":k"),
            (has('h'), ":h=1"),
            (has('G'), ":mg=1"),
            (has('H'), ":mh=1"),
            (has('e'), ":excl=1"),
        ];
        if has('h') && !has('u') && !has('k') {
            return Err(Error::invalid("the hypervisor's mode cannot be counted alone"));
        }
        Ok(qualifiers.iter().filter(|it| it.0).fold(plain.to_owned(), |name, it| name + it.1))
    }
}

/// A name up to its last piece that is not all modifiers.
fn without_modifiers(mut name: &str) -> &str {
    while let Some(at) = name.rfind([':', '/']) {
        let letters = &name[at + 1..];
        if letters.is_empty() || !letters.chars().all(|letter| MODIFIERS.contains(letter)) {
            break;
        }
        name = name[..=at].strip_suffix(':').unwrap_or(&name[..=at]);
    }
    name
}

fn parts(list: &str) -> Result<Vec<Part<'_>>> {
    let unmatched = |problem: &str| {
        Error::invalid(format!("the list {list:?} has {problem}"))
            .with_remedy("write a group as {a,b}")
    };
    let (mut parts, mut rest) = (Vec::new(), list);
    loop {
        let (before, group) = rest.split_once('{').map_or((rest, None), |(a, b)| (a, Some(b)));
        if before.contains('}') {
            return Err(unmatched("a `}` with no `{`"));
        }
        let is_gap = |c: char| c == ',' || c.is_whitespace();
        // A word right before the brace is the group's name, which perf does not show either.
        let is_of_name = |c: char| group.is_some() && (c.is_alphanumeric() || "_-".contains(c));
        let outside = before.trim_end_matches(is_of_name);
        if group.is_some() && !outside.is_empty() && !outside.ends_with(is_gap) {
            return Err(unmatched("no comma before a `{`"));
        }
        parts.push(Part { members: split_list(outside), modifiers: None });
        let Some(group) = group else { return Ok(parts) };
        let (inside, after) =
            group.split_once('}').ok_or_else(|| unmatched("a `{` with no `}`"))?;
        let members = split_list(inside);
        if inside.contains('{') || members.is_empty() {
            return Err(unmatched("a group that is empty, or within another"));
        }
        let (modifiers, after) = after.split_at(after.find(is_gap).unwrap_or(after.len()));
        if !modifiers.is_empty() && !modifiers.starts_with(':') || modifiers.contains(['{', '}']) {
            return Err(unmatched("no comma or colon after a `}`"));
        }
        parts.push(Part { members, modifiers: Some(modifiers.trim_start_matches(':')) });
        rest = after;
    }
}

/// Reads a list, for `fuzz/`.
#[cfg(fuzzing)]
pub fn fuzz(host: &Host, list: &str) {
    let reader = Reader { host, is_known: &|name| name.len() % 4 == 0, counts_whole_cpus: true };
    for name in reader.names(&[list.to_owned()]).unwrap_or_default() {
        Labelled::parse(&name);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Each as `event`, then ` as label` and ` in group` where it has them.
    fn read(list: &str) -> Result<Vec<String>> {
        let root = crate::testing::tree(&[
            ("sys/kernel/tracing/events/sched/sched_fork/id", "1"),
            ("sys/kernel/tracing/events/sched/sched_exit/id", "2"),
            ("sys/kernel/tracing/events/sched/enable", "0"),
            ("sys/kernel/tracing/events/irq/irq_exit/id", "3"),
        ]);
        let is_known = |name: &str| ["LINES:S", "HIT[0]:u"].contains(&name);
        let reader =
            Reader { host: &Host::at(root.path()), is_known: &is_known, counts_whole_cpus: true };
        let shown = |name: &String| {
            let Labelled { event, name, perf_group } = Labelled::parse(name);
            let label = Some(format!(" as {name}")).filter(|_| name != event).unwrap_or_default();
            let group = perf_group.map(|it| format!(" in {it}")).unwrap_or_default();
            format!("{event}{label}{group}")
        };
        Ok(reader.names(&[list.to_owned()])?.iter().map(shown).collect())
    }

    #[test]
    fn perfs_lists_become_our_names() {
        for (list, names) in [
            ("a, b:u\r\ncpu/x=1,y/k,a", "a; b:u; cpu/x=1,y/k"),
            (
                "a:upp,cpu/x/kH,b:P,c:ukh",
                "a:u as a:upp; cpu/x/:k:mh=1 as cpu/x/kH; b as b:P; c:u:k:h=1 as c:ukh",
            ),
            ("LINES:S HIT[0]:u sde:::a::keep", "LINES:S; HIT[0]:u; sde:::a::keep"),
            ("cpu/x=1,period=9,name=n/u,a/freq=5/k", "cpu/x=1/u as n; a:k as a/freq=5/k"),
            ("z,{a,b}:u,g{c, d/name=e/}", "z; a:u in 2; b:u in 2; c in 4; d as e in 4"),
            ("{a,b},{a,c},a", "a in 2; b in 2; a as a#2 in 4; c in 4"),
            ("{a,b}:W {c}", "a; b; c"),
            ("sched:*,*:IRQ_ex?t:k", "sched:sched_exit; sched:sched_fork; irq:irq_exit:k"),
            ("{sched:sched_[ef]*}", "sched:sched_exit in 2; sched:sched_fork in 2"),
        ] {
            assert_eq!(read(list).unwrap().join("; "), names);
        }
    }

    #[test]
    fn mistakes_are_named() {
        for (list, complaint) in [
            ("{a,b", "`{` with no `}`"),
            ("a,b}", "`}` with no `{`"),
            ("{a,{b}}", "within another"),
            ("{ }", "empty"),
            ("{a}u", "no comma or colon"),
            ("{a}{b}", "no comma or colon"),
            ("a:u{b}", "no comma before"),
            ("sched:nothing*", "no tracepoint matches"),
            ("sched:[*", "is no pattern"),
            ("a/name=n/,b/name=N/", "both named"),
            ("a:I", "idle"),
            ("a:h", "hypervisor"),
        ] {
            let message = read(list).unwrap_err().to_string();
            assert!(message.contains(complaint), "{list}: {message}");
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn no_member_of_a_list_is_lost(groups in prop::collection::vec(("[a-zé]{1,4}( [a-z]{1,4}){0,3}", any::<bool>()), 1..6)) {
            let written = groups.iter().map(|(it, braces)| if *braces { format!("{{{it}}}:u") } else { it.clone() });
            let list = written.collect::<Vec<_>>().join(",");
            let members: Vec<_> = parts(&list).unwrap().into_iter().flat_map(|it| it.members).collect();
            prop_assert_eq!(members, groups.iter().flat_map(|it| it.0.split(' ')).collect::<Vec<_>>());
        }

        #[test]
        fn any_list_is_read_or_refused(list in "[{}a:up/,'=é ]{0,16}") {
            let reader = Reader { host: &Host::at("/nowhere"), is_known: &|_| false, counts_whole_cpus: false };
            let names = reader.names(&[list]).unwrap_or_default();
            prop_assert!(names.len() <= 16);
        }
    }
}
