//! A cursor over text, shared by the parsers of the two languages.

/// Reads tokens from the front of a string, skipping the blanks before each.
pub(crate) struct Scanner<'a> {
    rest: &'a str,
}

impl<'a> Scanner<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        Self { rest: text }
    }

    /// What is left, from its first token.
    pub(crate) fn rest(&self) -> &'a str {
        self.rest.trim_start()
    }

    /// Takes `token` if it comes next.
    pub(crate) fn take(&mut self, token: &str) -> bool {
        let after = self.rest().strip_prefix(token);
        self.rest = after.unwrap_or(self.rest);
        after.is_some()
    }

    /// Takes the first of `tokens` that comes next, and gives its meaning.
    pub(crate) fn take_one_of<Meaning: Copy>(
        &mut self,
        tokens: &[(&str, Meaning)],
    ) -> Option<Meaning> {
        let (_, meaning) = tokens.iter().find(|(token, _)| self.take(token))?;
        Some(*meaning)
    }

    /// Takes the longest run of characters that `belongs` accepts, if there is one.
    pub(crate) fn word(&mut self, belongs: impl Fn(char) -> bool) -> Option<&'a str> {
        let rest = self.rest();
        let length = rest.find(|letter| !belongs(letter)).unwrap_or(rest.len());
        let (word, after) = rest.split_at(length);
        self.rest = after;
        (!word.is_empty()).then_some(word)
    }

    /// Takes text between single or double quotes, if that comes next.
    pub(crate) fn quoted(&mut self) -> Option<&'a str> {
        let quote = self.rest().chars().next().filter(|&mark| mark == '\'' || mark == '"')?;
        let (inside, after) = self.rest()[1..].split_once(quote)?;
        self.rest = after;
        Some(inside)
    }
}
