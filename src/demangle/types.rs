//! Types.

use super::parser::{Parsed, Parser};
use super::tree::{NOTHING, Node, Part, Part::Text};

/// The spelling of the built-in type that `text` starts with, and the length of its code.
fn builtin(text: &str) -> Option<(&'static str, usize)> {
    Some(match text.as_bytes() {
        [b'v', ..] => ("void", 1),
        [b'w', ..] => ("wchar_t", 1),
        [b'b', ..] => ("bool", 1),
        [b'c', ..] => ("char", 1),
        [b'a', ..] => ("signed char", 1),
        [b'h', ..] => ("unsigned char", 1),
        [b's', ..] => ("short", 1),
        [b't', ..] => ("unsigned short", 1),
        [b'i', ..] => ("int", 1),
        [b'j', ..] => ("unsigned int", 1),
        [b'l', ..] => ("long", 1),
        [b'm', ..] => ("unsigned long", 1),
        [b'x', ..] => ("long long", 1),
        [b'y', ..] => ("unsigned long long", 1),
        [b'n', ..] => ("__int128", 1),
        [b'o', ..] => ("unsigned __int128", 1),
        [b'f', ..] => ("float", 1),
        [b'd', ..] => ("double", 1),
        [b'e', ..] => ("long double", 1),
        [b'g', ..] => ("__float128", 1),
        [b'z', ..] => ("...", 1),
        [b'D', b'h', ..] => ("half", 2),
        [b'D', b'i', ..] => ("char32_t", 2),
        [b'D', b's', ..] => ("char16_t", 2),
        [b'D', b'u', ..] => ("char8_t", 2),
        [b'D', b'a', ..] => ("auto", 2),
        [b'D', b'c', ..] => ("decltype(auto)", 2),
        [b'D', b'n', ..] => ("decltype(nullptr)", 2),
        [b'D', b'F', b'1', b'6', b'b', ..] => ("std::bfloat16_t", 5),
        _ => return None,
    })
}

impl<'a> Parser<'a> {
    pub(super) fn type_(&mut self) -> Parsed<'a> {
        if let Some((spelling, length)) = builtin(self.rest) {
            self.take(length);
            return Some(Text(spelling));
        } else if self.eat("DF") {
            let bits = self.digits();
            let suffix = self.take(1)?.trim_start_matches('_');
            return Some(self.sequence([Text("_Float"), Text(bits), Text(suffix)]));
        }
        let part = if self.peek(0) == b'S' && self.peek(1) != b't' {
            let substitution = self.substitution()?;
            if self.peek(0) != b'I' {
                return Some(substitution);
            }
            self.with_any_arguments(substitution)?
        } else {
            self.nested(Self::compound_type)?
        };
        Some(self.substitutable(part))
    }

    fn compound_type(&mut self) -> Parsed<'a> {
        match (self.peek(0), self.peek(1)) {
            (b'U', b't' | b'l') | (b'0'..=b'9' | b'N' | b'Z' | b'S' | b'L', _) => {
                Some(self.name()?.part)
            }
            (b'r' | b'V' | b'K' | b'U', _) => self.qualified_type(),
            (b'F', _) | (b'D', b'o') => self.function_type(NOTHING),
            (b'D', b't' | b'T') => self.decltype(),
            (b'D', _) => self.extended_type(),
            (b'T', b's' | b'u' | b'e') => self.take(2).and_then(|_| Some(self.name()?.part)),
            (b'T', _) => {
                let parameter = self.template_parameter()?;
                if self.peek(0) == b'I' {
                    self.substitutable(parameter);
                }
                self.with_any_arguments(parameter)
            }
            _ => self.derived_type(),
        }
    }

    fn derived_type(&mut self) -> Parsed<'a> {
        let node = match self.take(1)? {
            "P" => Node::Pointer { inner: self.type_()?, sigil: Text("*") },
            "R" => Node::Pointer { inner: self.type_()?, sigil: Text("&") },
            "O" => Node::Pointer { inner: self.type_()?, sigil: Text("&&") },
            "C" => Node::Qualified { inner: self.type_()?, qualifiers: Text(" _Complex") },
            "M" => {
                let class = self.type_()?;
                Node::Pointer {
                    sigil: self.sequence([Text(" "), class, Text("::*")]),
                    inner: self.type_()?,
                }
            }
            "A" => Node::Array { length: self.dimension()?, element: self.type_()? },
            "u" => return self.source_name().and_then(|name| self.with_any_arguments(name)),
            _ => return None,
        };
        Some(self.node(node))
    }

    fn extended_type(&mut self) -> Parsed<'a> {
        let node = match self.take(2)? {
            "Dp" => Node::Expansion(self.type_()?),
            "Dv" => {
                self.eat("_");
                let length = self.dimension()?;
                Node::Sequence(vec![self.type_()?, Text(" __vector("), length, Text(")")])
            }
            "DB" => Node::Sequence(vec![Text("_BitInt("), self.dimension()?, Text(")")]),
            "DU" => Node::Sequence(vec![Text("unsigned _BitInt("), self.dimension()?, Text(")")]),
            _ => return None,
        };
        Some(self.node(node))
    }

    /// A number, an expression or nothing, and then `_`.
    fn dimension(&mut self) -> Parsed<'a> {
        let length = match self.peek(0) {
            b'0'..=b'9' | b'_' => Text(self.digits()),
            _ => self.expression()?,
        };
        self.eat("_").then_some(length)
    }

    /// However many qualifiers a type has, they make one substitution.
    fn qualified_type(&mut self) -> Parsed<'a> {
        let mut qualifiers = Vec::new();
        while self.peek(0) == b'U' && self.peek(1).is_ascii_digit() {
            self.take(1);
            let name = self.source_name()?;
            qualifiers.extend([self.with_any_arguments(name)?, Text(" ")]);
        }
        qualifiers.push(self.qualifiers());
        qualifiers.reverse();
        let qualifiers = self.sequence(qualifiers);
        if self.peek(0) == b'F' || self.rest.starts_with("Do") {
            return self.function_type(qualifiers);
        }
        let inner = self.type_()?;
        Some(self.node(Node::Qualified { inner, qualifiers }))
    }

    pub(super) fn qualifiers(&mut self) -> Part<'a> {
        Text(match (self.eat("r"), self.eat("V"), self.eat("K")) {
            (false, false, false) => "",
            (false, false, true) => " const",
            (false, true, false) => " volatile",
            (false, true, true) => " const volatile",
            (true, false, false) => " restrict",
            (true, false, true) => " const restrict",
            (true, true, false) => " volatile restrict",
            (true, true, true) => " const volatile restrict",
        })
    }

    pub(super) fn reference_qualifier(&mut self) -> Part<'a> {
        match self.peek(0) {
            b'R' if self.eat("R") => Text(" &"),
            b'O' if self.eat("O") => Text(" &&"),
            _ => NOTHING,
        }
    }

    fn function_type(&mut self, qualifiers: Part<'a>) -> Parsed<'a> {
        let exceptions = Text(if self.eat("Do") { " noexcept" } else { "" });
        self.expect("F")?;
        self.eat("Y");
        let result = self.type_()?;
        let signature = [self.parameters()?, qualifiers, self.reference_qualifier(), exceptions];
        self.expect("E")?;
        let signature = self.sequence(signature);
        Some(self.node(Node::FunctionType { result, signature }))
    }

    /// A function's parameters, in brackets.
    pub(super) fn parameters(&mut self) -> Parsed<'a> {
        let mut types = Vec::new();
        while !matches!(
            (self.peek(0), self.peek(1)),
            (0 | b'E' | b'.' | b'Q', _) | (b'R' | b'O', b'E')
        ) {
            types.push(self.type_()?);
        }
        types.retain(|part| *part != Text("void"));
        let list = self.node(Node::List(types));
        Some(self.sequence([Text("("), list, Text(")")]))
    }

    pub(super) fn decltype(&mut self) -> Parsed<'a> {
        self.take(2);
        let expression = self.expression()?;
        self.expect("E")?;
        Some(self.sequence([Text("decltype("), expression, Text(")")]))
    }
}
