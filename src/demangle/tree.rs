//! A parsed name. Substitutions share nodes, so the tree stays as small as the mangled text.

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Part<'a> {
    Text(&'a str),
    Number(usize),
    /// An index into [`Tree::nodes`].
    Node(usize),
    /// `T_`. Which template's parameter it is depends on where it is printed.
    Parameter(usize),
}

pub(super) const NOTHING: Part = Part::Text("");

pub(super) enum Node<'a> {
    /// Parts printed one after another.
    Sequence(Vec<Part<'a>>),
    /// Parts printed with commas between them.
    List(Vec<Part<'a>>),
    /// The arguments that one variadic parameter stands for.
    Pack(Vec<Part<'a>>),
    /// A pattern, printed once for each element of the pack it mentions.
    Expansion(Part<'a>),
    Scoped {
        scope: Part<'a>,
        name: Part<'a>,
    },
    Template {
        name: Part<'a>,
        arguments: Part<'a>,
    },
    /// A lambda's parameters, in which a template parameter is an `auto`.
    LambdaParameters(Part<'a>),
    Qualified {
        inner: Part<'a>,
        qualifiers: Part<'a>,
    },
    /// `*`, `&`, `&&` or `Class::*`.
    Pointer {
        inner: Part<'a>,
        sigil: Part<'a>,
    },
    Array {
        element: Part<'a>,
        length: Part<'a>,
    },
    /// `signature` is the bracketed parameters and what follows them.
    FunctionType {
        result: Part<'a>,
        signature: Part<'a>,
    },
    /// `arguments` are those that template parameters in its result and signature stand for.
    Function {
        result: Part<'a>,
        name: Part<'a>,
        signature: Part<'a>,
        arguments: Option<Part<'a>>,
    },
}

pub(super) struct Tree<'a> {
    pub(super) nodes: Vec<Node<'a>>,
    pub(super) root: Part<'a>,
}
