//! Markdown reduced to runs of plain text that remember where they came from.

use std::{mem, ops::Range, rc::Rc};

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

pub(super) const CELL_BORDER: &str = " | ";
/// Deeper lists are read as if they were this deep.
const MAX_DEPTH: usize = 8;
/// A line shorter than this was ended on purpose, not wrapped.
const WRAPPED_LINE_BYTES: usize = 50;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Role {
    #[default]
    Prose,
    Heading,
    Row,
    Quotation,
    /// A task whose box is not ticked.
    OpenTask,
}

#[derive(Debug, Default)]
pub(super) struct Block {
    /// A line break in it ends a sentence.
    pub text: String,
    pub role: Role,
    /// How many lists or tables enclose it.
    pub depth: usize,
    /// It is an item of a numbered list.
    pub is_numbered: bool,
    /// A heading's level, from 1 for a title.
    pub level: usize,
    /// A row's column names.
    pub header: Option<Rc<str>>,
    /// Wholly bold, as a heading's stand-in is.
    pub is_bold: bool,
    /// Where inline code lies in `text`.
    pub code: Vec<Range<usize>>,
    /// The text of the code blocks that come right after it.
    pub fence: Option<String>,
    pieces: Vec<Piece>,
}

/// A stretch of a block's text and its origin.
#[derive(Debug)]
struct Piece {
    text: Range<usize>,
    source: Range<usize>,
    /// `source` with the emphasis and link marks that open and close there.
    marked: Range<usize>,
    /// The text is the source, byte for byte.
    verbatim: bool,
}

impl Block {
    /// The bytes of the answer that hold this stretch of `text`.
    pub(super) fn source_span(&self, range: &Range<usize>) -> Range<usize> {
        let first = self.pieces.partition_point(|piece| piece.text.end <= range.start);
        let end = self.pieces.partition_point(|piece| piece.text.start < range.end);
        if first >= end {
            return 0..0;
        }
        let (first, last) = (&self.pieces[first], &self.pieces[end - 1]);
        let inside = |piece: &Piece, at: usize| {
            (piece.verbatim && piece.text.start < at && at < piece.text.end)
                .then(|| piece.source.start + at - piece.text.start)
        };
        inside(first, range.start).unwrap_or(first.marked.start)..inside(last, range.end).unwrap_or(last.marked.end)
    }
}

pub(super) fn parse(answer: &str) -> Vec<Block> {
    let body = answer.trim_start_matches('\u{feff}');
    let skipped = answer.len() - body.len();
    let options = Options::ENABLE_TABLES | Options::ENABLE_TASKLISTS | Options::ENABLE_STRIKETHROUGH;
    let mut builder = Builder { answer, ..Builder::default() };
    for (event, range) in Parser::new_ext(body, options).into_offset_iter() {
        builder.read(event, range.start + skipped..range.end + skipped);
    }
    builder.finish_block();
    builder.blocks
}

#[derive(Default)]
struct Builder<'a> {
    answer: &'a str,
    blocks: Vec<Block>,
    block: Block,
    /// Whether each open list is numbered.
    lists: Vec<bool>,
    quotations: usize,
    in_code_block: bool,
    /// Open images and struck-out spans, whose text claims nothing.
    hidden: usize,
    bold: usize,
    has_unbolded_text: bool,
    marks_start: Option<usize>,
    line_start: usize,
    after_soft_break: bool,
    table: Table,
}

#[derive(Default)]
struct Table {
    columns: Vec<String>,
    header: Option<Rc<str>>,
    column: usize,
    cell_start: usize,
}

impl Builder<'_> {
    fn read(&mut self, event: Event, source: Range<usize>) {
        match event {
            Event::Start(tag) => self.open(&tag, source.start),
            Event::End(tag) => self.close(tag, source.end),
            Event::Text(text) if self.in_code_block => {
                if let Some(last) = self.blocks.last_mut() {
                    last.fence.get_or_insert_default().push_str(&text);
                }
            }
            Event::Text(text) => self.push(&text, source),
            Event::Code(code) if self.hidden == 0 => {
                let code = format!("`{}`", code.replace('`', "'"));
                self.push(&code, source);
                self.block.code.push(self.block.text.len() - code.len()..self.block.text.len());
            }
            Event::Html(line) if !line.trim_start().starts_with('<') => self.push(&line, source),
            Event::TaskListMarker(true) => self.block.text.push_str("✅ "),
            Event::TaskListMarker(false) => self.block.role = Role::OpenTask,
            Event::SoftBreak => self.after_soft_break = true,
            Event::HardBreak => self.break_line(),
            _ => {}
        }
    }

    fn open(&mut self, tag: &Tag, start: usize) {
        match tag {
            Tag::Emphasis | Tag::Strong | Tag::Link { .. } => {
                self.bold += usize::from(*tag == Tag::Strong);
                self.marks_start.get_or_insert(start);
            }
            Tag::Image { .. } | Tag::Strikethrough => self.hidden += 1,
            Tag::TableCell => {
                if !self.block.text.is_empty() {
                    self.block.text.push_str(CELL_BORDER);
                }
                self.table.cell_start = self.block.text.len();
            }
            _ => {
                self.finish_block();
                match tag {
                    Tag::CodeBlock(_) => self.in_code_block = true,
                    Tag::List(first) => self.lists.push(first.is_some()),
                    Tag::BlockQuote(_) => self.quotations += 1,
                    Tag::Heading { level, .. } => {
                        (self.block.role, self.block.level) = (Role::Heading, *level as usize);
                    }
                    Tag::Table(_) => self.table = Table::default(),
                    _ => {}
                }
            }
        }
    }

    fn close(&mut self, tag: TagEnd, end: usize) {
        match tag {
            TagEnd::Emphasis | TagEnd::Strong | TagEnd::Link => {
                self.bold -= usize::from(tag == TagEnd::Strong);
                if let (None, Some(piece)) = (self.marks_start.take(), self.block.pieces.last_mut()) {
                    piece.marked.end = end;
                }
            }
            TagEnd::Image | TagEnd::Strikethrough => self.hidden -= 1,
            TagEnd::CodeBlock => self.in_code_block = false,
            TagEnd::TableCell => self.finish_cell(),
            TagEnd::TableHead => self.table.header = Some(mem::take(&mut self.block).text.into()),
            TagEnd::TableRow => {
                self.table.column = 0;
                self.block.role = Role::Row;
                self.block.header.clone_from(&self.table.header);
                self.finish_block();
            }
            _ => {
                self.finish_block();
                self.lists.pop_if(|_| matches!(tag, TagEnd::List(_)));
                self.quotations -= usize::from(matches!(tag, TagEnd::BlockQuote(_)));
            }
        }
    }

    /// A bare figure or tick means nothing without its column's name, so that is put before it.
    fn finish_cell(&mut self) {
        let (table, block) = (&mut self.table, &mut self.block);
        let cell = &block.text[table.cell_start..];
        if table.header.is_none() {
            table.columns.push(super::clip(cell));
            return;
        }
        let is_bare = !cell.is_empty() && !cell.contains(|c: char| c.is_alphabetic() || c == '`');
        if let Some(name) = table.columns.get(table.column).filter(|name| is_bare && name.len() > 1) {
            let label = format!("{}: ", name.replace('`', ""));
            block.text.insert_str(table.cell_start, &label);
            for piece in block.pieces.iter_mut().rev().take_while(|piece| piece.text.start >= table.cell_start) {
                piece.text = piece.text.start + label.len()..piece.text.end + label.len();
            }
        }
        table.column += 1;
    }

    fn push(&mut self, text: &str, source: Range<usize>) {
        if self.hidden > 0 || text.is_empty() {
            return;
        }
        if mem::take(&mut self.after_soft_break) {
            let line = &self.block.text[self.line_start..];
            let continues = text.starts_with(|c: char| c.is_lowercase() || c == '`') || line.ends_with(',');
            if line.len() >= WRAPPED_LINE_BYTES && continues && !line.ends_with(':') {
                self.block.text.push(' ');
                self.line_start = self.block.text.len();
            } else {
                self.break_line();
            }
        }
        self.has_unbolded_text |= self.bold == 0 && text.contains(char::is_alphanumeric);
        let start = self.block.text.len();
        self.block.text.push_str(text);
        self.block.pieces.push(Piece {
            text: start..self.block.text.len(),
            marked: self.marks_start.take().unwrap_or(source.start)..source.end,
            verbatim: self.answer.get(source.clone()) == Some(text),
            source,
        });
    }

    fn break_line(&mut self) {
        self.block.text.push('\n');
        self.line_start = self.block.text.len();
    }

    fn finish_block(&mut self) {
        let mut block = mem::take(&mut self.block);
        block.is_bold = !mem::take(&mut self.has_unbolded_text);
        block.is_numbered = self.lists.last() == Some(&true);
        block.depth = (self.lists.len() + usize::from(block.role == Role::Row)).min(MAX_DEPTH);
        if self.quotations > 0 {
            block.role = Role::Quotation;
        }
        (self.line_start, self.after_soft_break, self.marks_start) = (0, false, None);
        if !block.pieces.is_empty() {
            self.blocks.push(block);
        }
    }
}
