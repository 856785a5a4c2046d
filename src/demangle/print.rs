//! Prints a tree within a budget, since a few substitutions can stand for gigabytes.

use std::fmt::Write;

use super::tree::{NOTHING, Node, Part, Tree};

/// The budget, in bytes and steps, for each byte of the mangled name and for any one name.
const BUDGET_PER_BYTE: usize = 512;
const LARGEST_BUDGET: usize = 1 << 20;

enum Stop {
    OverBudget,
    TooDeep,
}

type Printed = Result<(), Stop>;

/// The template arguments that parameters stand for, innermost function first.
struct Scope<'s, 'a> {
    arguments: &'s [Part<'a>],
    outer: Option<&'s Scope<'s, 'a>>,
}

type In<'s, 'a> = Option<&'s Scope<'s, 'a>>;

/// A C declarator surrounds its name: `void (*` name `)(int)`.
#[derive(Clone, Copy, PartialEq)]
enum Side {
    Left,
    Right,
}

#[derive(Clone, Copy)]
struct Expanding {
    index: usize,
    /// The length of the pack, once the pattern has mentioned one.
    length: Option<usize>,
}

struct Printer<'t, 'a> {
    nodes: &'t [Node<'a>],
    text: String,
    budget: usize,
    depth_left: usize,
    expanding: Option<Expanding>,
}

/// A name that is over budget is cut short with `...`; one that is too deep gives `None`.
pub(super) fn print(tree: &Tree, mangled_length: usize, max_depth: usize) -> Option<String> {
    let mut printer = Printer {
        nodes: &tree.nodes,
        text: String::with_capacity(mangled_length * 4),
        budget: (mangled_length * BUDGET_PER_BYTE).min(LARGEST_BUDGET),
        depth_left: max_depth,
        expanding: None,
    };
    match printer.whole(tree.root, None) {
        Ok(()) => Some(printer.text),
        Err(Stop::OverBudget) => Some(printer.text + "..."),
        Err(Stop::TooDeep) => None,
    }
}

impl<'t, 'a> Printer<'t, 'a> {
    fn spend(&mut self, cost: usize) -> Printed {
        self.budget = self.budget.checked_sub(cost).ok_or(Stop::OverBudget)?;
        Ok(())
    }

    fn push(&mut self, text: &str) -> Printed {
        self.spend(text.len())?;
        self.text.push_str(text);
        Ok(())
    }

    fn node(&self, part: Part) -> Option<&'t Node<'a>> {
        if let Part::Node(index) = part { self.nodes.get(index) } else { None }
    }

    /// Follows template parameters to what they stand for, and to the scope that is written in.
    fn resolve<'s>(&mut self, mut part: Part<'a>, mut scope: In<'s, 'a>) -> (Part<'a>, In<'s, 'a>) {
        while let Part::Parameter(index) = part
            && let Some(inner) = scope
            && let Some(&argument) = inner.arguments.get(index)
        {
            (part, scope) = (argument, inner.outer);
            if let (Some(Node::Pack(elements)), Some(expanding)) =
                (self.node(part), &mut self.expanding)
            {
                expanding.length.get_or_insert(elements.len());
                part = elements.get(expanding.index).copied().unwrap_or(NOTHING);
            }
        }
        (part, scope)
    }

    fn whole(&mut self, part: Part<'a>, scope: In<'_, 'a>) -> Printed {
        self.side(Side::Left, part, scope)?;
        self.side(Side::Right, part, scope)
    }

    fn side(&mut self, side: Side, part: Part<'a>, scope: In<'_, 'a>) -> Printed {
        let (part, scope) = self.resolve(part, scope);
        self.spend(usize::from(side == Side::Left))?;
        match (part, side) {
            (Part::Node(index), _) => {
                self.depth_left = self.depth_left.checked_sub(1).ok_or(Stop::TooDeep)?;
                self.declarator(side, &self.nodes[index], scope)?;
                self.depth_left += 1;
                Ok(())
            }
            (_, Side::Right) => Ok(()),
            (Part::Text(text), _) => self.push(text),
            (Part::Number(number), _) => write!(self.text, "{number}").or(Err(Stop::OverBudget)),
            (Part::Parameter(index), _) => {
                write!(self.text, "auto:{}", index + 1).or(Err(Stop::OverBudget))
            }
        }
    }

    fn declarator(&mut self, side: Side, node: &'t Node<'a>, scope: In<'_, 'a>) -> Printed {
        match (node, side) {
            (&Node::Pointer { inner, sigil }, _) => self.pointer(side, inner, sigil, scope),
            (&Node::Qualified { inner, qualifiers }, Side::Left) => {
                self.side(side, inner, scope)?;
                self.whole(qualifiers, scope)
            }
            (&Node::Qualified { inner, .. }, Side::Right)
            | (
                &Node::Array { element: inner, .. } | &Node::FunctionType { result: inner, .. },
                Side::Left,
            ) => self.side(side, inner, scope),
            (&Node::Array { element, length }, Side::Right) => {
                self.push(if self.text.ends_with(']') { "[" } else { " [" })?;
                self.whole(length, scope)?;
                self.push("]")?;
                self.side(side, element, scope)
            }
            (&Node::FunctionType { result, signature }, Side::Right) => {
                self.push(if self.text.ends_with(')') { "" } else { " " })?;
                self.whole(signature, scope)?;
                self.side(side, result, scope)
            }
            (_, Side::Left) => self.one_sided(node, scope),
            (_, Side::Right) => Ok(()),
        }
    }

    fn pointer(
        &mut self,
        side: Side,
        inner: Part<'a>,
        mut sigil: Part<'a>,
        scope: In<'_, 'a>,
    ) -> Printed {
        let is_reference = |sigil| matches!(sigil, Part::Text("&" | "&&"));
        let (mut inner, mut inner_scope) = self.resolve(inner, scope);
        // `T&&`, where `T` is `int&`, is `int&`.
        if let Some(&Node::Pointer { inner: referent, sigil: second }) = self.node(inner)
            && is_reference(sigil)
            && is_reference(second)
        {
            sigil = if sigil == second { sigil } else { Part::Text("&") };
            (inner, inner_scope) = self.resolve(referent, inner_scope);
        }
        let unqualified = match self.node(inner) {
            Some(&Node::Qualified { inner, .. }) => self.resolve(inner, inner_scope).0,
            _ => inner,
        };
        let is_bracketed =
            matches!(self.node(unqualified), Some(Node::Array { .. } | Node::FunctionType { .. }));
        if side == Side::Right {
            self.push(if is_bracketed { ")" } else { "" })?;
            return self.side(side, inner, inner_scope);
        }
        self.side(side, inner, inner_scope)?;
        self.push(if is_bracketed { " (" } else { "" })?;
        self.whole(sigil, scope)
    }

    fn one_sided(&mut self, node: &'t Node<'a>, scope: In<'_, 'a>) -> Printed {
        match *node {
            Node::Sequence(ref parts) => self.all(parts, scope),
            Node::List(ref parts) | Node::Pack(ref parts) => self.list(parts, scope),
            Node::Expansion(pattern) => self.expansion(pattern, scope),
            Node::Scoped { scope: outer, name } => {
                self.all(&[outer, Part::Text("::"), name], scope)
            }
            Node::Template { name, arguments } => {
                self.all(&[name, Part::Text("<"), arguments, Part::Text(">")], scope)
            }
            Node::LambdaParameters(parameters) => self.whole(parameters, None),
            Node::Function { result, name, signature, arguments } => {
                let own = match arguments.and_then(|arguments| self.node(arguments)) {
                    Some(Node::List(arguments)) => Some(Scope { arguments, outer: scope }),
                    _ => None,
                };
                let inner = own.as_ref().or(scope);
                self.whole(result, inner)?;
                self.push(if result == NOTHING { "" } else { " " })?;
                self.whole(name, scope)?;
                self.whole(signature, inner)
            }
            Node::Qualified { .. }
            | Node::Pointer { .. }
            | Node::Array { .. }
            | Node::FunctionType { .. } => Ok(()),
        }
    }

    fn all(&mut self, parts: &[Part<'a>], scope: In<'_, 'a>) -> Printed {
        for &part in parts {
            self.whole(part, scope)?;
        }
        Ok(())
    }

    /// An empty pack takes its comma with it.
    fn list(&mut self, parts: &[Part<'a>], scope: In<'_, 'a>) -> Printed {
        let start = self.text.len();
        for &part in parts {
            let before_comma = self.text.len();
            self.push(if before_comma > start { ", " } else { "" })?;
            let before_part = self.text.len();
            self.whole(part, scope)?;
            if self.text.len() == before_part {
                self.text.truncate(before_comma);
            }
        }
        Ok(())
    }

    fn expansion(&mut self, pattern: Part<'a>, scope: In<'_, 'a>) -> Printed {
        let outer = self.expanding.replace(Expanding { index: 0, length: None });
        let start = self.text.len();
        self.whole(pattern, scope)?;
        let length = self.expanding.and_then(|expanding| expanding.length);
        match length {
            None => self.push("...")?,
            Some(0) => self.text.truncate(start),
            Some(_) => {}
        }
        for index in 1..length.unwrap_or(0) {
            self.expanding = Some(Expanding { index, length });
            self.push(", ")?;
            self.whole(pattern, scope)?;
        }
        self.expanding = outer;
        Ok(())
    }
}
