//! The fast path's position in a document, which it reads line by line.

use crate::yaml::{Document, Span};

/// Every position counts bytes from the start of the document. The text is ASCII, so a byte is
/// also a column.
pub struct Cursor<'a> {
    text: &'a str,
    /// Where the document starts in its file.
    offset_in_file: usize,
    /// The current line's number in the file.
    line_number: u32,
    line_start: usize,
    /// The first unread byte of the current line. It is never a space.
    position: usize,
    /// Where the current line's `\n` is, or the end of the text if it has none.
    line_end: usize,
    next_line_start: usize,
}

impl<'a> Cursor<'a> {
    /// Starts at the document's first line of content.
    pub fn new(document: &Document<'a>) -> Self {
        let mut cursor = Self {
            text: document.text,
            offset_in_file: document.offset,
            line_number: document.lines_before,
            line_start: 0,
            position: 0,
            line_end: 0,
            next_line_start: 0,
        };
        cursor.next_content_line();
        cursor
    }

    /// Moves to the next line, and past its indentation.
    pub fn next_line(&mut self) {
        let unread = self.text.get(self.next_line_start..).unwrap_or_default();
        let newline = memchr::memchr(b'\n', unread.as_bytes());

        self.line_number += 1;
        self.line_start = self.next_line_start;
        self.position = self.line_start + leading_spaces(unread);
        self.line_end = self.line_start + newline.unwrap_or(unread.len());
        self.next_line_start = self.line_end + 1;
    }

    /// Moves to the next line that is neither blank nor a comment.
    pub fn next_content_line(&mut self) {
        self.next_line();
        while !self.is_at_end() && matches!(self.rest().as_bytes(), [] | [b'#', ..]) {
            self.next_line();
        }
    }

    /// Moves past `length` bytes and the spaces after them, and returns where those bytes are.
    pub fn take(&mut self, length: usize) -> Span {
        let start = (self.offset_in_file + self.position) as u32;
        let span = Span {
            start,
            end: start + length as u32,
            line: self.line_number,
            column: (self.position - self.line_start) as u32 + 1,
        };
        self.position += length;
        self.position += leading_spaces(self.rest());
        span
    }

    /// The unread part of the current line.
    pub fn rest(&self) -> &'a str {
        self.text
            .get(self.position..self.line_end)
            .unwrap_or_default()
    }

    /// How far into its line the cursor is; `None` on a blank line or at the end of the document.
    ///
    /// After a list's `- ` this counts the dash too, just as YAML does for the item's indentation.
    pub fn indent(&self) -> Option<usize> {
        (self.position < self.line_end).then(|| self.position - self.line_start)
    }

    pub fn is_deeper_than(&self, indent: usize) -> bool {
        self.indent().is_some_and(|own| own > indent)
    }

    pub fn is_at_list_item(&self) -> bool {
        self.rest().starts_with("- ")
    }

    /// Whether the rest of the line is empty or a comment. A `#` needs a space before it to start
    /// a comment.
    pub fn is_line_done(&self) -> bool {
        let rest = self.rest();
        rest.is_empty() || (rest.starts_with('#') && self.text[..self.position].ends_with(' '))
    }

    pub fn is_at_end(&self) -> bool {
        self.line_start >= self.text.len()
    }

    /// The whole of the current line with its `\n`; `None` if the document ends without one.
    pub fn terminated_line(&self) -> Option<&'a str> {
        self.text.get(self.line_start..self.next_line_start)
    }

    pub fn line_end_in_file(&self) -> u32 {
        (self.offset_in_file + self.line_end) as u32
    }
}

fn leading_spaces(text: &str) -> usize {
    text.bytes().take_while(|&byte| byte == b' ').count()
}
