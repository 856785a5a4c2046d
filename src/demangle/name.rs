//! Functions, names, template arguments and substitutions.

use super::expression::operator;
use super::parser::{Parsed, Parser};
use super::tree::Part::{Number, Text};
use super::tree::{NOTHING, Node, Part};

/// A name, with what a function of that name needs to know.
pub(super) struct Name<'a> {
    pub(super) part: Part<'a>,
    /// The template arguments it ends with.
    arguments: Option<Part<'a>>,
    /// A member function's ` const` and ` &`.
    qualifiers: Part<'a>,
    /// Constructors, destructors and conversions have no result type, even as templates.
    lacks_result: bool,
}

impl<'a> Name<'a> {
    fn new(part: Part<'a>) -> Self {
        Self { part, arguments: None, qualifiers: NOTHING, lacks_result: false }
    }
}

impl<'a> Parser<'a> {
    pub(super) fn encoding(&mut self) -> Parsed<'a> {
        let name = self.name()?;
        if matches!(self.peek(0), 0 | b'E' | b'.') {
            return Some(name.part);
        }
        let has_result = name.arguments.is_some() && !name.lacks_result;
        let result = if has_result { self.type_()? } else { NOTHING };
        let parameters = self.parameters()?;
        if self.eat("Q") {
            self.expression()?;
        }
        let signature = self.sequence([parameters, name.qualifiers]);
        Some(self.node(Node::Function {
            result,
            name: name.part,
            signature,
            arguments: name.arguments,
        }))
    }

    pub(super) fn name(&mut self) -> Option<Name<'a>> {
        self.nested(|parser| match parser.peek(0) {
            b'N' => parser.nested_name(),
            b'Z' => parser.local_name(),
            _ => parser.unscoped_name(),
        })
    }

    fn unscoped_name(&mut self) -> Option<Name<'a>> {
        let is_substitution = self.peek(0) == b'S' && self.peek(1) != b't';
        let part = if is_substitution {
            self.substitution()?
        } else {
            let scope = self.eat("St").then_some(Text("std"));
            self.unqualified_name(scope)?
        };
        if self.peek(0) != b'I' {
            return Some(Name::new(part));
        } else if !is_substitution {
            self.substitutable(part);
        }
        let (part, arguments) = self.template(part)?;
        Some(Name { arguments: Some(arguments), ..Name::new(part) })
    }

    fn nested_name(&mut self) -> Option<Name<'a>> {
        self.expect("N")?;
        let qualifiers = [self.qualifiers(), self.reference_qualifier()];
        let mut name = Name { qualifiers: self.sequence(qualifiers), ..Name::new(NOTHING) };
        let mut scope = None;
        while !self.eat("E") {
            let is_substitution = self.peek(0) == b'S';
            name.arguments = None;
            name.part = match (self.peek(0), self.peek(1)) {
                (b'I', _) => {
                    let (part, arguments) = self.template(scope?)?;
                    name.arguments = Some(arguments);
                    part
                }
                (b'M', _) => {
                    self.take(1);
                    continue;
                }
                (b'S', _) => self.substitution()?,
                (b'T', _) => self.template_parameter()?,
                (b'D', b't' | b'T') => self.decltype()?,
                next => {
                    name.lacks_result = matches!(next, (b'C' | b'D', _) | (b'c', b'v'));
                    self.unqualified_name(scope)?
                }
            };
            scope = Some(name.part);
            if !is_substitution && self.peek(0) != b'E' {
                self.substitutable(name.part);
            }
        }
        scope.map(|_| name)
    }

    fn local_name(&mut self) -> Option<Name<'a>> {
        self.expect("Z")?;
        let scope = self.encoding()?;
        // As a scope, a function reads better without its result type.
        if let Some(Node::Function { result, .. }) = self.nodes.last_mut() {
            *result = NOTHING;
        }
        self.expect("E")?;
        if self.eat("d") {
            self.index(10)?;
        }
        let entity = if self.eat("s") { Name::new(Text("string literal")) } else { self.name()? };
        if self.eat("__") {
            self.index(10)?;
        } else if self.peek(0) == b'_' && self.peek(1).is_ascii_digit() {
            self.take(2);
        }
        Some(Name { part: self.node(Node::Scoped { scope, name: entity.part }), ..entity })
    }

    fn unqualified_name(&mut self, scope: Option<Part<'a>>) -> Parsed<'a> {
        // Internal linkage, which is not shown.
        self.eat("L");
        let mut name = match (self.peek(0), self.peek(1)) {
            (b'0'..=b'9', _) => self.source_name()?,
            (b'C' | b'D', b'0'..=b'5') => {
                let tilde = if self.take(2)?.starts_with('D') { "~" } else { "" };
                self.sequence([Text(tilde), self.class_name(scope?)])
            }
            (b'C', b'I') => {
                // An inherited constructor, and the base it comes from.
                self.take(3);
                self.type_()?;
                self.class_name(scope?)
            }
            (b'U', b't') => {
                self.take(2);
                let number = self.index(10)? + 1;
                self.sequence([Text("{unnamed type#"), Number(number), Text("}")])
            }
            (b'U', b'l') => self.lambda()?,
            _ => self.operator_name()?,
        };
        while self.eat("B") {
            let tag = self.source_name()?;
            name = self.sequence([name, Text("[abi:"), tag, Text("]")]);
        }
        Some(scope.map_or(name, |scope| self.node(Node::Scoped { scope, name })))
    }

    /// `vector`, of `std::vector<int>`.
    fn class_name(&self, mut class: Part<'a>) -> Part<'a> {
        // A template's name, then its last component: two steps at most in a well-formed name.
        for _ in 0..2 {
            if let Part::Node(index) = class
                && let Node::Scoped { name, .. } | Node::Template { name, .. } = self.nodes[index]
            {
                class = name;
            }
        }
        class
    }

    pub(super) fn source_name(&mut self) -> Parsed<'a> {
        let length = self.digits().parse().ok()?;
        let name = self.take(length)?;
        Some(Text(if name.starts_with("_GLOBAL__N") { "(anonymous namespace)" } else { name }))
    }

    fn lambda(&mut self) -> Parsed<'a> {
        self.expect("Ul")?;
        while self.is_at_parameter_declaration() {
            self.parameter_declaration()?;
        }
        let parameters = self.parameters()?;
        self.expect("E")?;
        let (parameters, number) =
            (self.node(Node::LambdaParameters(parameters)), self.index(10)? + 1);
        Some(self.sequence([Text("{lambda"), parameters, Text("#"), Number(number), Text("}")]))
    }

    pub(super) fn operator_name(&mut self) -> Parsed<'a> {
        let (space, name) = match self.take(2)? {
            "cv" => (" ", self.type_()?),
            "li" => ("\"\" ", self.source_name()?),
            code => {
                let (spelling, _) = operator(code)?;
                (if spelling.starts_with(char::is_alphabetic) { " " } else { "" }, Text(spelling))
            }
        };
        Some(self.sequence([Text("operator"), Text(space), name]))
    }

    pub(super) fn substitution(&mut self) -> Parsed<'a> {
        self.expect("S")?;
        if !self.peek(0).is_ascii_lowercase() {
            let index = self.index(36)?;
            return self.substitutions.get(index).copied();
        }
        let name = match self.take(1)? {
            "t" => return Some(Text("std")),
            "a" => "allocator",
            "b" => "basic_string",
            "s" => "string",
            "i" => "istream",
            "o" => "ostream",
            "d" => "iostream",
            _ => return None,
        };
        Some(self.node(Node::Scoped { scope: Text("std"), name: Text(name) }))
    }

    pub(super) fn template_parameter(&mut self) -> Parsed<'a> {
        self.expect("T")?;
        if self.eat("L") {
            self.index(10)?;
        }
        self.index(10).map(Part::Parameter)
    }

    /// `name` with the template arguments that follow, and those arguments.
    pub(super) fn template(&mut self, name: Part<'a>) -> Option<(Part<'a>, Part<'a>)> {
        self.expect("I")?;
        let mut arguments = Vec::new();
        while !self.eat("E") {
            if self.eat("Q") {
                self.expression()?;
            } else {
                arguments.push(self.template_argument()?);
            }
        }
        let arguments = self.node(Node::List(arguments));
        Some((self.node(Node::Template { name, arguments }), arguments))
    }

    pub(super) fn with_any_arguments(&mut self, name: Part<'a>) -> Parsed<'a> {
        if self.peek(0) == b'I' { Some(self.template(name)?.0) } else { Some(name) }
    }

    pub(super) fn template_argument(&mut self) -> Parsed<'a> {
        while self.is_at_parameter_declaration() {
            self.parameter_declaration()?;
        }
        self.nested(|parser| match parser.peek(0) {
            b'L' => parser.expression(),
            b'X' => {
                parser.take(1);
                parser.expression().filter(|_| parser.eat("E"))
            }
            b'J' | b'I' => {
                parser.take(1);
                let elements = parser.until("E", Self::template_argument)?;
                Some(parser.node(Node::Pack(elements)))
            }
            _ => parser.type_(),
        })
    }

    fn is_at_parameter_declaration(&self) -> bool {
        self.peek(0) == b'T' && b"yknpt".contains(&self.peek(1))
    }

    /// Read for the substitutions it adds, and not shown.
    fn parameter_declaration(&mut self) -> Parsed<'a> {
        self.nested(|parser| match parser.take(2)? {
            "Ty" => Some(NOTHING),
            "Tk" => parser.name().map(|name| name.part),
            "Tn" => parser.type_(),
            "Tp" => parser.parameter_declaration(),
            "Tt" => parser.list_until("E", Self::parameter_declaration),
            _ => None,
        })
    }
}
