//! Reads the text of a directive. Its expressions are left to clang.

use super::rules::{self, DIRECTIVES, Takes};
use super::{Clause, Directive, Item, Kind, Section, Value};
use crate::{Result, malformed, unsupported};

const OPERATORS: [&str; 10] = ["+", "*", "max", "min", "&", "|", "^", "&&", "||", "-"];

/// Each character that is outside brackets and literals, with the outermost brackets themselves.
fn outermost(text: &str) -> impl Iterator<Item = (usize, char)> {
    let (mut depth, mut quote, mut is_escaped) = (0, None, false);
    text.char_indices().filter(move |&(_, letter)| {
        match (quote, letter) {
            (Some(_), _) if is_escaped => is_escaped = false,
            (Some(_), '\\') => is_escaped = true,
            (Some(open), _) => quote = (letter != open).then_some(open),
            (None, '"' | '\'') => quote = Some(letter),
            (None, '(' | '[' | '{') => {
                depth += 1;
                return depth == 1;
            }
            (None, ')' | ']' | '}') => {
                depth -= 1;
                return depth == 0;
            }
            _ => return depth == 0,
        }
        false
    })
}

/// The inside of the bracket that starts the text, and what follows it.
fn bracketed(text: &str) -> Option<(&str, &str)> {
    let (end, close) = outermost(text).nth(1)?;
    matches!((&text[..1], close), ("(", ')') | ("[", ']')).then(|| (text[1..end].trim(), text[end + 1..].trim_start()))
}

fn split_list(text: &str) -> Vec<&str> {
    let mut start = 0;
    let ends = outermost(text).filter(|&(_, letter)| letter == ',').map(|(at, _)| at).chain([text.len()]);
    ends.map(|end| text[std::mem::replace(&mut start, end + 1)..end].trim()).collect()
}

/// At the first colon that belongs to no `?` and no C++ name.
fn split_colon(text: &str) -> Option<(&str, &str)> {
    let mut questions = 0;
    let is_name = |at: usize| text[at + 1..].starts_with(':') || text[..at].ends_with(':');
    let (at, _) = outermost(text).find(|&(at, letter)| {
        questions += i32::from(letter == '?') - i32::from(letter == ':' && !is_name(at));
        questions < 0
    })?;
    Some((text[..at].trim(), text[at + 1..].trim()))
}

fn split_word(text: &str) -> (&str, &str) {
    let (word, rest) = text.split_at(text.find(|it: char| !it.is_alphanumeric() && it != '_').unwrap_or(text.len()));
    (word, rest.trim_start())
}

fn suggestion<'a>(word: &str, known: impl Iterator<Item = &'a str>) -> String {
    let distance = |name: &&str| strsim::damerau_levenshtein(&word.chars().take(32).collect::<String>(), name);
    let nearest = known.min_by_key(distance).filter(|name| distance(name) <= 2);
    nearest.map(|name| format!("; did you mean `{name}`?")).unwrap_or_default()
}

/// Clauses after a `device_type` that does not name `device_type` are checked and dropped.
pub fn parse(text: &str, at: usize, device_type: &str) -> Result<Directive> {
    let (first, after_first) = split_word(text.trim());
    let (second, after_second) = split_word(after_first);
    let found = DIRECTIVES.iter().find(|(title, ..)| *title == first || title.split_once(' ') == Some((first, second)));
    let Some(&(title, kind, allowed)) = found else {
        let advice = suggestion(first, DIRECTIVES.iter().map(|(title, ..)| *title));
        return malformed(at, format!("`#pragma acc {first}` is no OpenACC directive{advice}"));
    };
    let mut rest = if title == first { after_first } else { after_second };
    let mut directive = Directive { kind, title, clauses: Vec::new(), probes: Vec::new(), span: at..at };
    let allowed = || allowed.iter().flat_map(|names| names.split(' '));
    let (mut applies, mut is_named) = (true, false);
    let mut own_arguments = matches!(kind, Kind::Wait | Kind::Cache | Kind::Routine) && rest.starts_with('(');
    while !rest.is_empty() {
        let (written, after) = split_word(rest);
        let name = match allowed().find(|name| *name == rules::usual_name(written, kind)) {
            _ if std::mem::take(&mut own_arguments) => title,
            Some(name) => name,
            None if written.is_empty() => return malformed(at, format!("a clause should stand at `{rest}`")),
            None => {
                return malformed(
                    at,
                    format!("`{written}` is no clause of `{title}`{}", suggestion(written, allowed())),
                );
            }
        };
        let (arguments, after) = match after.starts_with('(').then(|| bracketed(after)) {
            Some(Some((inside, after))) => (Some(inside), after),
            Some(None) => return malformed(at, format!("the brackets of `{name}` do not match")),
            None => (None, after),
        };
        rest = after.strip_prefix(',').unwrap_or(after).trim_start();
        let clause = directive.read_clause(name, arguments)?;
        if name == "device_type" && !matches!(kind, Kind::Init | Kind::Shutdown | Kind::Set) {
            let names = split_list(&clause.word);
            applies = names.iter().any(|name| name.trim_start_matches("acc_device_").eq_ignore_ascii_case(device_type));
            is_named |= applies;
            applies |= names == ["*"] && !is_named;
        } else if applies || !clause.items.is_empty() {
            directive.clauses.push(clause);
        }
    }
    rules::check(&directive).map(|()| directive)
}

impl Directive {
    fn probe(&mut self, text: &str) -> Result<Value> {
        if text.is_empty() {
            return malformed(self.span.start, "an expression is missing");
        }
        self.probes.push(text.to_owned());
        Ok(Value { text: text.to_owned(), probe: self.probes.len() - 1 })
    }

    fn read_clause(&mut self, name: &'static str, arguments: Option<&str>) -> Result<Clause> {
        let (at, takes, mut clause) = (self.span.start, rules::takes(name), Clause { name, ..Clause::default() });
        let mut text = match (takes, arguments) {
            (Takes::Nothing | Takes::OptionalValue | Takes::OptionalValues, None) => return Ok(clause),
            (Takes::Nothing, Some(_)) => return malformed(at, format!("`{name}` takes no arguments")),
            (_, None | Some("")) => return malformed(at, format!("`{name}` needs arguments in brackets")),
            (Takes::Word, Some(text)) => return Ok(Clause { word: text.trim_matches('"').to_owned(), ..clause }),
            (_, Some(text)) => text,
        };
        if takes == Takes::Reduction {
            let Some((operator, rest)) = text.split_once(':').filter(|(it, _)| OPERATORS.contains(&it.trim())) else {
                return malformed(
                    at,
                    format!("`reduction` starts with a colon after one of: {}", OPERATORS[..9].join(" ")),
                );
            };
            (clause.word, text) = (operator.trim().replace('-', "+"), rest);
        }
        for mut argument in split_list(text) {
            if let Some((modifier, rest)) = split_colon(argument) {
                if ["dim", "force", "devnum", "always"].contains(&modifier) {
                    return unsupported(at, format!("`{modifier}:` in `{name}`, which is newer than OpenACC 2.7"));
                } else if !rules::modifiers(name).contains(&modifier) {
                    return malformed(at, format!("`{modifier}:` cannot stand in `{name}`"));
                }
                (clause.word, argument) = (modifier.to_owned(), rest);
            }
            match takes {
                Takes::Items | Takes::Reduction => {
                    clause.items.push(self.read_item(argument, takes == Takes::Reduction)?)
                }
                _ if clause.word == "static" => clause.word.clear(),
                _ => clause.values.push(self.probe(if argument == "*" && name == "tile" { "0" } else { argument })?),
            }
        }
        match clause.values.len() > 1 && matches!(takes, Takes::Value | Takes::OptionalValue) {
            true if name == "num_gangs" => {
                unsupported(at, "gangs in several dimensions, which are newer than OpenACC 2.7")
            }
            true => malformed(at, format!("`{name}` takes one value")),
            false => Ok(clause),
        }
    }

    /// With `is_one_range`, the element `a[i]` is the section `a[i:1]`.
    fn read_item(&mut self, text: &str, is_one_range: bool) -> Result<Item> {
        let is_range = |&(at, letter): &(usize, char)| {
            letter == '['
                && bracketed(&text[at..]).is_some_and(|(inside, _)| is_one_range || split_colon(inside).is_some())
        };
        let (base, mut rest) = text.split_at(outermost(text).find(is_range).map_or(text.len(), |(at, _)| at));
        let mut item = Item { text: text.to_owned(), base: self.probe(base.trim())?, sections: Vec::new() };
        while !rest.is_empty() {
            let Some((inside, after)) = rest.starts_with('[').then(|| bracketed(rest)).flatten() else {
                return malformed(self.span.start, format!("only subscripts may follow a range, unlike in `{text}`"));
            };
            let (lower, length) = split_colon(inside).unwrap_or((inside, "1"));
            let lower = self.probe(if lower.is_empty() && !inside.is_empty() { "0" } else { lower })?;
            item.sections
                .push(Section { lower, length: (!length.is_empty()).then(|| self.probe(length)).transpose()? });
            rest = after;
        }
        Ok(item)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sections_are_cut_at_their_own_colons() {
        let directive = parse(" data pcopyin(readonly: s->a[i][c ? 1 : 2:ns::n][:], b) ,if(f(x, ')'))", 0, "").unwrap();
        assert_eq!(directive.probes, ["s->a[i]", "c ? 1 : 2", "ns::n", "0", "b", "f(x, ')')"]);
        assert_eq!(directive.clauses[0].name, "copyin");
    }

    #[test]
    fn only_the_clauses_of_the_device_type_apply() {
        let text = "parallel vector_length(1) dtype(radeon) vector_length(2) device_type(*) vector_length(3)";
        let length = |device| parse(text, 0, device).unwrap().value("vector_length").unwrap().text.clone();
        assert_eq!([length("radeon"), length("nvidia")], ["2", "3"]);
    }

    #[test]
    fn no_damaged_directive_panics() {
        let text = "parallel loop gang(static:*) copy(é[0:n][1], s.p[:]) reduction(+:x) wait(queues:1) if(\"\\\")\")";
        let cuts: Vec<_> = text.char_indices().map(|(at, _)| at).collect();
        let damaged = cuts.iter().flat_map(|&a| cuts.iter().map(move |&b| [&text[..a], &text[b..]].concat()));
        assert!(damaged.filter(|text| parse(text, 0, "").is_err()).count() > 1000);
    }
}
