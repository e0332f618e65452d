//! PAPI's file of user-defined events: `CPU,NAME` lines, each followed by `EVENT,...` lines.

use super::nesting;
use super::user_preset::UserPreset;
use crate::drivers::perf::libpfm::Libpfm;
use crate::event::formula::Formula;
use crate::event::name::strip_prefix;
use crate::host::cpu_id::CpuId;
use crate::presets::location::Location;
use crate::presets::tables::Table;
use crate::{Error, Host, Machine, Preset};

/// PAPI keeps 50.
const MAX_EVENTS: usize = 256;
const MAX_LINE_BYTES: usize = 4096;
const MAX_NAME_BYTES: usize = 127;
const TEXT_KEYS: [&str; 3] = ["LDESC", "SDESC", "NOTE"];

/// What a file may depend on.
pub(super) struct Cpu<'a> {
    /// Whether this is the CPU that libpfm4 has this name for.
    pub(super) is_named: &'a dyn Fn(&str) -> bool,
    pub(super) hertz: &'a dyn Fn() -> Option<f64>,
}

/// Adds the events that are for this machine, and gives what is wrong with the lines left out.
pub(super) fn add_here(
    host: &Host,
    file: &str,
    text: &str,
    presets: &mut Vec<UserPreset>,
) -> Vec<Error> {
    let libpfm = Libpfm::load(host).ok();
    let own = libpfm.iter().flat_map(Libpfm::cores).find(|list| !list.is_architectural);
    let id = CpuId::of(host, &host.online_cpus().unwrap_or_default());
    let table = id.as_ref().and_then(Table::of);
    let is_named = &|name: &str| match own {
        Some(list) => list.name.eq_ignore_ascii_case(name),
        None => table.zip(table_of(name)).is_some_and(|(here, it)| is_same_core(here, it)),
    };
    let processor = std::cell::LazyCell::new(|| Machine::untried(host).processor);
    let hertz = &|| Some(processor.max_mhz.or(processor.current_mhz)?.round() * 1e6);
    add(file, text, &Cpu { is_named, hertz }, presets)
}

/// libpfm4's names mostly end in ours: `amd64_fam19h_zen4`, `arm_v2`, `spr`.
fn table_of(name: &str) -> Option<&'static Table> {
    match &*name.to_ascii_lowercase() {
        "amd64_fam17h" => Table::named("zen1"),
        "adl_glc" => Table::named("adl"),
        name => Table::named(name).or_else(|| Table::named(name.rsplit('_').next()?)),
    }
}

/// A revision with errata has a table of its own.
fn is_same_core(here: &Table, named: &Table) -> bool {
    here.name.strip_prefix(named.name).is_some_and(|rest| rest.is_empty() || rest.starts_with("-r"))
}

/// Those already in `presets` win over the file's. Within the file the last definition does.
pub(super) fn add(
    file: &str,
    text: &str,
    cpu: &Cpu<'_>,
    presets: &mut Vec<UserPreset>,
) -> Vec<Error> {
    let (first, mut mistakes) = (presets.len(), Vec::new());
    // A list of CPUs holds for the events after it. Events before any list are for every CPU.
    let (mut applies, mut is_in_list, mut events) = (true, false, 0);
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    for (line, number) in text.trim_start_matches('\u{feff}').lines().zip(1..) {
        let location = || Location(format!("{file}:{number}"));
        let (keyword, rest) = line.split_once(',').unwrap_or((line, ""));
        match &*bare(keyword).to_ascii_uppercase() {
            "CPU" => {
                let name = bare(rest.split(',').next().unwrap_or_default());
                (applies, is_in_list) = ((applies && is_in_list) || (cpu.is_named)(name), true);
            }
            "EVENT" | "PRESET" if applies && events == MAX_EVENTS => {
                mistakes.push(location().invalid(format!("only {MAX_EVENTS} events are read")));
                break;
            }
            "EVENT" | "PRESET" if applies => {
                (is_in_list, events) = (false, events + 1);
                let preset = event(rest, cpu, location()).map_err(|why| location().invalid(why));
                mistakes.extend(preset.and_then(|preset| insert(preset, presets, first)).err());
            }
            "EVENT" | "PRESET" => is_in_list = false,
            other if other.is_empty() || other.starts_with('#') => {}
            _ => mistakes.push(location().invalid("a line begins with CPU, EVENT, PRESET or #")),
        }
    }
    mistakes
}

fn insert(preset: UserPreset, presets: &mut Vec<UserPreset>, first: usize) -> crate::Result<()> {
    let known = presets.iter().position(|known| known.name.eq_ignore_ascii_case(&preset.name));
    if known.is_some_and(|at| at < first) {
        return Ok(());
    }
    let replaced = known.map(|at| presets.remove(at));
    presets.push(preset);
    nesting::check(presets).inspect_err(|_| {
        presets.pop();
        presets.extend(replaced);
    })
}

/// `NAME,TYPE[,FORMULA],EVENT...[,LDESC,TEXT][,SDESC,TEXT][,NOTE,TEXT]`.
fn event(line: &str, cpu: &Cpu<'_>, location: Location) -> Result<UserPreset, String> {
    if line.len() > MAX_LINE_BYTES {
        return Err(format!("the line is over {MAX_LINE_BYTES} bytes long"));
    }
    let fields: Vec<_> = line.split(',').collect();
    let mut parts = fields.chunk_by(|_, next| text_key(next).is_none());
    let words = parts.next().unwrap_or_default().iter().map(|word| bare(word));
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    let [name, kind, terms @ ..] = &words[..] else {
        return Err("an event needs a name, a type and the events that it is made of".to_owned());
    };
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
    if name.len() > MAX_NAME_BYTES || !name.chars().all(is_allowed) {
        return Err(format!("a name has up to {MAX_NAME_BYTES} letters, digits, `_`, `-` and `.`"));
    }
    let text = formula_text(kind, terms, cpu)?;
    let formula = Formula::parse(&text)?;
    if formula.operands().is_empty() {
        return Err("the formula names no event".to_owned());
    }
    let [long, short, note] = TEXT_KEYS.map(|key| {
        let part = parts.clone().find(|part| text_key(part[0]) == Some(key))?;
        Some(super::parse::one_line(unquoted(part[1..].join(",").trim_end_matches(',').trim())))
    });
    let replaced = Preset::named(name);
    let about = replaced.map_or(&*text, |preset| preset.description);
    Ok(UserPreset {
        name: replaced.map_or(*name, |preset| preset.name).to_owned(),
        description: long.or(short).unwrap_or_else(|| about.to_owned()),
        unit: replaced.map_or("", |preset| preset.unit).to_owned(),
        caveat: note,
        signed: false,
        keeps_sign: true,
        text,
        formula,
        location,
    })
}

fn text_key(field: &str) -> Option<&'static str> {
    TEXT_KEYS.into_iter().find(|key| key.eq_ignore_ascii_case(bare(field)))
}

/// A spreadsheet may quote every field.
fn bare(field: &str) -> &str {
    field.trim().trim_matches('"')
}

fn unquoted(text: &str) -> &str {
    let pairs = [('"', '"'), ('\'', '\''), ('(', ')'), ('<', '>'), ('{', '}'), ('[', ']')];
    let inside = |(open, close)| text.strip_prefix(open)?.strip_suffix(close);
    pairs.into_iter().find_map(inside).unwrap_or(text)
}

/// In the notation of our own formulas.
fn formula_text(kind: &str, terms: &[&str], cpu: &Cpu<'_>) -> Result<String, String> {
    let names: Vec<_> = terms.iter().map(|name| format!("{{{name}}}")).collect();
    let hertz = || (cpu.hertz)().map(|it| it.to_string()).ok_or("this CPU's clock is not known");
    // The first term is then the formula, in which N0 is the second and # the clock.
    let word = |word: &str| match strip_prefix(word, "N").map(str::parse::<usize>) {
        Some(Ok(at)) if at < names.len() - 1 => Ok(names[at + 1].clone()),
        Some(Ok(_)) => Err(format!("there is no event for {word}")),
        _ if word == "#" => Ok(hertz()?),
        _ if word.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.') => Ok(word.to_owned()),
        _ => Err(format!("{word:?} is not a number, an operator, `#` or N0, N1 and so on")),
    };
    match (&*kind.to_ascii_uppercase(), &names[..]) {
        ("NOT_DERIVED" | "DERIVED_CMPD", [first, ..]) => Ok(first.clone()),
        ("DERIVED_ADD", [_, ..]) => Ok(names.join(" + ")),
        ("DERIVED_SUB", [_, ..]) => Ok(names.join(" - ")),
        ("DERIVED_PS" | "DERIVED_ADD_PS", [cycles, counts @ ..]) if !counts.is_empty() => {
            Ok(format!("({}) * {} / {cycles}", counts.join(" + "), hertz()?))
        }
        ("DERIVED_INFIX", [_, _, ..]) => {
            let each = |token| if is_sign(token) { Ok(token.to_owned()) } else { word(token) };
            Ok(tokens(terms[0]).map(each).collect::<Result<Vec<_>, _>>()?.join(" "))
        }
        ("DERIVED_POSTFIX", [_, _, ..]) => from_postfix(terms[0], word),
        _ => Err(format!("{kind:?} is not one of PAPI's types, or has too few events after it")),
    }
}

const SIGNS: [char; 6] = ['+', '-', '*', '/', '(', ')'];

fn is_sign(token: &str) -> bool {
    token.starts_with(SIGNS)
}

fn tokens(formula: &str) -> impl Iterator<Item = &str> {
    let words = formula.split(|c: char| c == '|' || c.is_whitespace());
    let pieces = words.flat_map(|word| word.split_inclusive(SIGNS));
    let apart = pieces.flat_map(|piece| {
        <[&str; 2]>::from(piece.split_at(piece.find(SIGNS).unwrap_or(piece.len())))
    });
    apart.filter(|token| !token.is_empty())
}

fn from_postfix(
    formula: &str,
    word: impl Fn(&str) -> Result<String, String>,
) -> Result<String, String> {
    let unbalanced = || "the postfix formula does not have two values for each operator".to_owned();
    let mut stack: Vec<String> = Vec::new();
    for token in tokens(formula) {
        let value = if is_sign(token) {
            let (right, left) = stack.pop().zip(stack.pop()).ok_or_else(unbalanced)?;
            format!("({left} {token} {right})")
        } else {
            word(token)?
        };
        stack.push(value);
    }
    let [whole] = &stack[..] else { return Err(unbalanced()) };
    Ok(whole.strip_prefix('(').and_then(|it| it.strip_suffix(')')).unwrap_or(whole).to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    /// The events for a 2 GHz `spr`, and the mistakes.
    fn read(text: &str) -> (Vec<UserPreset>, Vec<String>) {
        let cpu = Cpu { is_named: &|name| name == "spr", hertz: &|| Some(2e9) };
        let mut presets = Vec::new();
        let mistakes = add("my.csv", text, &cpu, &mut presets);
        (presets, mistakes.iter().map(Error::to_string).collect())
    }

    #[test]
    fn each_type_becomes_its_formula() {
        for (written, meant) in [
            ("NOT_DERIVED,a:u=1", "a:u=1"),
            ("DERIVED_CMPD,a,b", "a"),
            (" derived_add , a , b , c ,", "a + b + c"),
            ("DERIVED_SUB,a,b,c", "a - b - c"),
            ("DERIVED_PS,a,b", "b * 2e9 / a"),
            ("DERIVED_ADD_PS,a,b,c", "(b + c) * 2e9 / a"),
            ("DERIVED_POSTFIX,N0|N1|3|*|-|#|/|,a,b", "(a - b * 3) / 2e9"),
            ("DERIVED_INFIX,N1-(N0 + 5)*2,a,b", "b - (a + 5) * 2"),
        ] {
            let (presets, _) = read(&format!("EVENT,x,{written}"));
            assert_eq!(Ok(&presets[0].formula), Formula::parse(meant).as_ref(), "{written}");
        }
    }

    #[test]
    fn a_spreadsheets_quotes_and_line_ends_change_nothing() {
        let (presets, mistakes) = read(
            "\"CPU\",\"spr\"\r\"EVENT\",\"x\",\"NOT_DERIVED\",\"a\",\"LDESC\",\"One\"\rEVENT,y,NOT_DERIVED,b",
        );
        assert_eq!(mistakes, [""; 0]);
        assert_eq!(
            [&presets[0].text, &presets[0].description, &presets[1].name],
            ["{a}", "One", "y"]
        );
    }

    #[test]
    fn a_list_of_cpus_holds_for_the_events_after_it() {
        let (presets, mistakes) = read(
            "\u{feff}# mine\r\nEVENT,everywhere,NOT_DERIVED,a\r\n\r\nCPU,icx\nEVENT,no,BAD\n\
             CPU,spr\nCPU,gnr\nPRESET,Mine,NOT_DERIVED,a\n\
             event,Mine,NOT_DERIVED,b,NOTE,'Rough',LDESC,\"Loads, stores\"\nCPU,skx\nEVENT,no,BAD",
        );
        assert_eq!(mistakes, [""; 0]);
        assert_eq!(Vec::from_iter(presets.iter().map(|it| &*it.name)), ["everywhere", "Mine"]);
        let UserPreset { text, description, caveat, .. } = &presets[1];
        assert_eq!(
            [text, description, caveat.as_ref().unwrap()],
            ["{b}", "Loads, stores", "Rough"]
        );
    }

    #[test]
    fn a_bad_line_is_named_and_the_others_are_kept() {
        for (line, cause) in [
            ("EVNT,x,NOT_DERIVED,a", "begins with"),
            ("EVENT,x", "needs a name"),
            ("EVENT,x y,NOT_DERIVED,a", "a name has"),
            ("EVENT,x,DERIVED_MUL,a,b", "PAPI's types"),
            ("EVENT,x,DERIVED_INFIX,N0+N1,a", "no event for N1"),
            ("EVENT,x,DERIVED_INFIX,N0^2,a", "is not a number"),
            ("EVENT,x,DERIVED_POSTFIX,N0|+|,a", "two values"),
            ("EVENT,x,DERIVED_POSTFIX,7,a", "names no event"),
            ("EVENT,Good,DERIVED_ADD,a,GOOD", "made of itself"),
        ] {
            let (presets, mistakes) = read(&format!("EVENT,good,NOT_DERIVED,a\n{line}"));
            assert_eq!((presets.len(), &*presets[0].text, mistakes.len()), (1, "{a}", 1), "{line}");
            assert!(
                mistakes[0].contains("my.csv:2") && mistakes[0].contains(cause),
                "{mistakes:?}"
            );
        }
    }

    #[test]
    fn libpfms_names_lead_to_our_tables() {
        let names = "amd64_fam17h amd64_fam1ah_zen5 bdw_ep clx emr adl_glc arm_v2 arm_a64fx hsw_ep";
        let tables = names.split(' ').map(|name| table_of(name).map_or("none", |table| table.name));
        assert_eq!(
            Vec::from_iter(tables).join(" "),
            "zen1 zen5 bdw skx spr adl neoverse-v2 a64fx none"
        );
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn a_line_gives_an_event_or_a_mistake(
            kind in "DERIVED_(POSTFIX|INFIX|ADD|PS)",
            rest in "(N[0-2]|N18446744073709551615|[-+*/()|#,,,{}é 1a]|NOTE){0,14}",
        ) {
            let (presets, mistakes) = read(&format!("EVENT,x,{kind},{rest}"));
            prop_assert_eq!(presets.len() + mistakes.len(), 1);
        }
    }

    #[test]
    fn a_description_sends_no_control_code() {
        let (presets, _) = read("EVENT,X,NOT_DERIVED,a,LDESC,\"red \x1b[31m\"");
        assert_eq!(presets[0].description, "red \\u{1b}[31m");
    }
}
