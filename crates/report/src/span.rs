//! Works out what to underline. Debug information gives only one point of each expression.

use std::ops::Range;

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

/// The bytes of the expression that the point at `at` stands for. For an assignment that is its target, if `of_target`.
pub fn around(line: &[u8], at: usize, of_target: bool) -> Range<usize> {
    let Some(&first) = line.get(at) else { return line.len()..line.len() };
    if is_word(first) || first == b'(' {
        let is_member = line[..at].ends_with(b".") || line[..at].ends_with(b"->");
        return (if is_member { start_of_operand(line, at) } else { at })..end_of_operand(line, at);
    }
    let operator = at..at
        + line[at..]
            .iter()
            .take(3)
            .take_while(|byte| b"=+-<>&|^/%!".contains(byte) || (**byte == b'*' && first == b'*'))
            .count()
            .max(1);
    let before = line[..at].trim_ascii_end();
    let follows_operand =
        before.last().is_some_and(|&byte| is_word(byte) || b")]".contains(&byte)) && !before.ends_with(b"return");
    let assigns = matches!(
        &line[operator.clone()],
        b"=" | b"++" | b"--" | b"<<=" | b">>=" | [b'+' | b'-' | b'*' | b'/' | b'%' | b'&' | b'|' | b'^', b'=']
    );
    match () {
        () if !follows_operand && (first == b'*' || assigns) => {
            at..end_of_operand(line, at + line[at..].iter().take_while(|byte| b"*+-".contains(byte)).count())
        }
        () if assigns && of_target => {
            let start = start_of_operand(line, before.len());
            start - line[..start].iter().rev().take_while(|&&byte| byte == b'*').count()..before.len()
        }
        () => operator,
    }
}

/// The text of the access at a column that counts bytes from 1.
pub fn expression_at(line: &str, column: u32) -> &str {
    line.get(around(line.as_bytes(), column.saturating_sub(1) as usize, true)).unwrap_or_default()
}

/// Past the names, members, subscripts and parentheses from `at` on.
fn end_of_operand(line: &[u8], mut at: usize) -> usize {
    let mut depth = 0;
    while let Some(&byte) = line.get(at) {
        match byte {
            b'(' | b'[' => depth += 1,
            b')' | b']' if depth > 0 => depth -= 1,
            _ if depth > 0 || is_word(byte) || byte == b'.' => {}
            b'-' if line.get(at + 1) == Some(&b'>') => at += 1,
            _ => break,
        }
        at += 1;
    }
    at
}

fn start_of_operand(line: &[u8], mut at: usize) -> usize {
    let mut depth = 0;
    while let Some(&byte) = line[..at].last() {
        match byte {
            b')' | b']' => depth += 1,
            b'(' | b'[' if depth > 0 => depth -= 1,
            _ if depth > 0 || is_word(byte) || byte == b'.' => {}
            b'>' if line[..at].ends_with(b"->") => at -= 1,
            _ => break,
        }
        at -= 1;
    }
    at
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_expression_at_a_point_is_underlined() {
        let underlined =
            |line: &'static str, point: &str| &line[around(line.as_bytes(), line.find(point).unwrap(), true)];
        assert_eq!(underlined("r = tile[l + 1];", "tile"), "tile[l + 1]");
        assert_eq!(underlined("  b->item[n] = v;", "="), "b->item[n]");
        assert_eq!(underlined("x = a[i].b[2] + 1;", "b["), "a[i].b[2]");
        assert_eq!(underlined("*found += 1;", "+="), "*found");
        assert_eq!(underlined("return *--p;", "*"), "*--p");
        assert_eq!(underlined("n = a * b;", "*"), "*");
        assert_eq!(underlined("bins[k]++;", "++"), "bins[k]");
    }
}
