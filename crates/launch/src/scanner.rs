//! Splits a `.sim` file into words and headers, skipping comments and counting lines.

pub struct Scanner {
    text: String,
    at: usize,
    next_line: usize,
    /// Of the last thing that was taken.
    line: usize,
}

/// Keeps a message readable when the word that it quotes is not.
pub fn shorten(word: &str) -> String {
    let mut shown: String = word
        .chars()
        .take(40)
        .flat_map(|c| if c.is_control() { c.escape_default().collect() } else { vec![c] })
        .collect();
    shown.extend(word.chars().nth(40).map(|_| '…'));
    shown
}

fn ends_line(c: char) -> bool {
    c == '\n' || c == '\r'
}

impl Scanner {
    pub fn new(text: String) -> Self {
        Self { at: text.len() - text.trim_start_matches('\u{feff}').len(), text, next_line: 1, line: 1 }
    }

    pub fn line(&self) -> usize {
        self.line
    }

    fn rest(&self) -> &str {
        &self.text[self.at..]
    }

    /// The text of each comment line of the form `# name: text`.
    pub fn directives(&self, name: &str) -> impl Iterator<Item = &str> {
        let comments =
            self.rest().split(ends_line).filter_map(|line| line.trim_start().strip_prefix('#')?.split_once(':'));
        comments.filter(move |(key, _)| key.trim().eq_ignore_ascii_case(name)).map(|(_, text)| text.trim())
    }

    /// Moves to the next thing and returns its first character and its line.
    pub fn peek(&mut self) -> Option<(char, usize)> {
        loop {
            let c = self.rest().chars().next()?;
            self.at += match c {
                '#' => self.rest().find(ends_line).unwrap_or(self.rest().len()),
                _ if c.is_whitespace() => c.len_utf8(),
                _ => return Some((c, self.next_line)),
            };
            self.next_line += usize::from(c == '\n' || (c == '\r' && !self.rest().starts_with('\n')));
        }
    }

    fn take(&mut self, length: usize) -> &str {
        self.line = self.next_line;
        self.at += length;
        &self.text[self.at - length..self.at]
    }

    /// A header that is joined to the word before it is not part of that word.
    pub fn word(&mut self) -> Option<&str> {
        let (first, _) = self.peek()?;
        let after = &self.rest()[first.len_utf8()..];
        let length =
            first.len_utf8() + after.find(|c: char| c.is_whitespace() || c == '#' || c == '<').unwrap_or(after.len());
        Some(self.take(length))
    }

    /// A word, text in double quotes, or a whole line that `is_path` accepts.
    pub fn path(&mut self, is_path: impl Fn(&str) -> bool) -> Option<String> {
        self.peek()?;
        let line = self.rest().split(ends_line).next()?;
        if let Some((quoted, _)) = line.strip_prefix('"').and_then(|rest| rest.split_once('"')) {
            return Some(self.take(quoted.len() + 2).trim_matches('"').to_owned());
        }
        let uncommented = line.split('#').next()?.trim_end();
        if is_path(uncommented) { Some(self.take(uncommented.len())) } else { self.word() }.map(str::to_owned)
    }

    /// The inside of the header that comes next. `None` if its line has no `>`.
    pub fn header(&mut self) -> Option<&str> {
        self.line = self.next_line;
        let mut is_quoted = false;
        let end = self.rest().find(|c| {
            is_quoted ^= c == '"';
            ends_line(c) || (!is_quoted && (c == '>' || c == '#'))
        })?;
        self.rest()[end..].starts_with('>').then(|| &self.take(end + 1)[1..end])
    }
}
