//! The cursor over a mangled name. The grammar is that of the Itanium C++ ABI, section 5.1.

use super::tree::{Node, Part, Part::Text, Tree};

/// `None` gives up on the whole name: nothing is ever tried a second way.
pub(super) type Parsed<'a> = Option<Part<'a>>;

pub(super) struct Parser<'a> {
    pub(super) rest: &'a str,
    pub(super) nodes: Vec<Node<'a>>,
    /// What `S_`, `S0_` and so on refer back to.
    pub(super) substitutions: Vec<Part<'a>>,
    depth_left: usize,
}

pub(super) fn parse(name: &str, max_depth: usize) -> Option<Tree<'_>> {
    let rest = name.strip_prefix("_Z").filter(|_| name.is_ascii())?;
    // Threads that grow their vectors wait on each other in glibc's `realloc`.
    let room = (name.len() / 8).min(1024);
    let (nodes, substitutions) = (Vec::with_capacity(room), Vec::with_capacity(room));
    let mut parser = Parser { rest, nodes, substitutions, depth_left: max_depth };
    let mut root = if parser.eat("TS") { parser.type_()? } else { parser.encoding()? };
    if parser.rest.starts_with('.') {
        root = parser.sequence([root, Text(" [clone "), Text(parser.rest), Text("]")]);
    } else if !parser.rest.is_empty() {
        return None;
    }
    Some(Tree { nodes: parser.nodes, root })
}

impl<'a> Parser<'a> {
    /// The byte `ahead` places on, or 0 past the end.
    pub(super) fn peek(&self, ahead: usize) -> u8 {
        self.rest.as_bytes().get(ahead).copied().unwrap_or(0)
    }

    pub(super) fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    pub(super) fn expect(&mut self, prefix: &str) -> Option<()> {
        self.eat(prefix).then_some(())
    }

    pub(super) fn take(&mut self, length: usize) -> Option<&'a str> {
        let taken;
        (taken, self.rest) = self.rest.split_at_checked(length)?;
        Some(taken)
    }

    pub(super) fn take_while(&mut self, is_wanted: impl Fn(&u8) -> bool) -> &'a str {
        self.take(self.rest.bytes().take_while(is_wanted).count()).unwrap_or_default()
    }

    pub(super) fn digits(&mut self) -> &'a str {
        self.take_while(u8::is_ascii_digit)
    }

    /// `_` is 0, `0_` is 1, and so on.
    pub(super) fn index(&mut self, radix: u32) -> Option<usize> {
        let digits = self.take_while(|byte| char::from(*byte).is_digit(radix));
        self.expect("_")?;
        match digits {
            "" => Some(0),
            _ => Some(usize::from(u16::from_str_radix(digits, radix).ok()?) + 1),
        }
    }

    pub(super) fn node(&mut self, node: Node<'a>) -> Part<'a> {
        self.nodes.push(node);
        Part::Node(self.nodes.len() - 1)
    }

    pub(super) fn sequence(&mut self, parts: impl Into<Vec<Part<'a>>>) -> Part<'a> {
        self.node(Node::Sequence(parts.into()))
    }

    pub(super) fn substitutable(&mut self, part: Part<'a>) -> Part<'a> {
        self.substitutions.push(part);
        part
    }

    /// Items up to `end`, which is eaten.
    pub(super) fn until(
        &mut self,
        end: &str,
        item: fn(&mut Self) -> Parsed<'a>,
    ) -> Option<Vec<Part<'a>>> {
        let mut items = Vec::new();
        while !self.eat(end) {
            items.push(item(self)?);
        }
        Some(items)
    }

    pub(super) fn list_until(
        &mut self,
        end: &str,
        item: fn(&mut Self) -> Parsed<'a>,
    ) -> Parsed<'a> {
        let items = self.until(end, item)?;
        Some(self.node(Node::List(items)))
    }

    /// Every cycle in the grammar passes through here.
    pub(super) fn nested<T>(&mut self, parse: fn(&mut Self) -> Option<T>) -> Option<T> {
        self.depth_left = self.depth_left.checked_sub(1)?;
        let parsed = parse(self);
        self.depth_left += 1;
        parsed
    }
}
