//! Expressions, which turn up in template arguments and in `enable_if` result types.

use super::parser::{Parsed, Parser};
use super::tree::Part::{Number, Text};
use super::tree::{Node, Part};

/// An operator's spelling and number of operands; 0 for those with a grammar of their own.
pub(super) fn operator(code: &str) -> Option<(&'static str, usize)> {
    #[rustfmt::skip]
    const OPERATORS: &[(&str, &str, usize)] = &[
        ("nw", "new", 0), ("na", "new[]", 0), ("dl", "delete", 0), ("da", "delete[]", 0),
        ("cl", "()", 0), ("ix", "[]", 0), ("pt", "->", 0),
        ("ps", "+", 1), ("ng", "-", 1), ("ad", "&", 1), ("de", "*", 1), ("co", "~", 1),
        ("nt", "!", 1), ("pp", "++", 1), ("mm", "--", 1),
        ("pl", "+", 2), ("mi", "-", 2), ("ml", "*", 2), ("dv", "/", 2), ("rm", "%", 2),
        ("an", "&", 2), ("or", "|", 2), ("eo", "^", 2), ("ls", "<<", 2), ("rs", ">>", 2),
        ("pL", "+=", 2), ("mI", "-=", 2), ("mL", "*=", 2), ("dV", "/=", 2), ("rM", "%=", 2),
        ("aN", "&=", 2), ("oR", "|=", 2), ("eO", "^=", 2), ("lS", "<<=", 2), ("rS", ">>=", 2),
        ("eq", "==", 2), ("ne", "!=", 2), ("lt", "<", 2), ("gt", ">", 2), ("le", "<=", 2),
        ("ge", ">=", 2), ("ss", "<=>", 2), ("aa", "&&", 2), ("oo", "||", 2), ("aS", "=", 2),
        ("cm", ",", 2), ("pm", "->*", 2), ("ds", ".*", 2),
    ];
    OPERATORS.iter().find(|entry| entry.0 == code).map(|entry| (entry.1, entry.2))
}

impl<'a> Parser<'a> {
    pub(super) fn expression(&mut self) -> Parsed<'a> {
        self.nested(|parser| {
            parser.eat("gs");
            match (parser.peek(0), parser.peek(1)) {
                (b'L', _) => parser.literal(),
                (b'T', _) => {
                    parser.template_parameter().and_then(|name| parser.with_any_arguments(name))
                }
                (b'f', b'p') => parser.function_parameter(),
                (b'f', b'L') if parser.peek(2).is_ascii_digit() => parser.function_parameter(),
                (b's', b'r') => parser.dependent_name(),
                (b'0'..=b'9', _) | (b'o' | b'd', b'n') => parser.member_name(),
                (b'c', b'l' | b'v') | (b't' | b'i', b'l') | (b'd' | b's' | b'c' | b'r', b'c') => {
                    parser.application()
                }
                (b's', b't' | b'z' | b'Z' | b'P') | (b'a', b't' | b'z') | (b'n', b'x') => {
                    parser.query()
                }
                _ => parser.operation(),
            }
        })
    }

    /// Calls, casts and braced lists.
    fn application(&mut self) -> Parsed<'a> {
        let parts = match self.take(2)? {
            "cl" => vec![self.expression()?, Text("("), self.expressions()?, Text(")")],
            "tl" => vec![self.type_()?, Text("{"), self.expressions()?, Text("}")],
            "il" => vec![Text("{"), self.expressions()?, Text("}")],
            code => {
                let target = self.type_()?;
                let operands = if code == "cv" && self.eat("_") {
                    self.expressions()?
                } else {
                    self.expression()?
                };
                vec![Text("("), target, Text(")("), operands, Text(")")]
            }
        };
        Some(self.sequence(parts))
    }

    fn query(&mut self) -> Parsed<'a> {
        let (keyword, operand) = match self.take(2)? {
            "st" => ("sizeof(", self.type_()?),
            "sz" => ("sizeof(", self.expression()?),
            "at" => ("alignof(", self.type_()?),
            "az" => ("alignof(", self.expression()?),
            "sZ" => ("sizeof...(", self.expression()?),
            "sP" => ("sizeof...(", self.list_until("E", Self::template_argument)?),
            _ => ("noexcept(", self.expression()?),
        };
        Some(self.sequence([Text(keyword), operand, Text(")")]))
    }

    fn operation(&mut self) -> Parsed<'a> {
        let parts = match self.take(2)? {
            "sp" => return self.expression().map(|pattern| self.node(Node::Expansion(pattern))),
            "dt" => vec![self.expression()?, Text("."), self.expression()?],
            "pt" => vec![self.expression()?, Text("->"), self.expression()?],
            "ix" => vec![self.expression()?, Text("["), self.expression()?, Text("]")],
            "di" => vec![Text("."), self.source_name()?, Text(" = "), self.expression()?],
            "qu" => return self.infix(&["?", ":"]),
            "fl" | "fr" => {
                let (spelling, _) = operator(self.take(2)?)?;
                vec![Text("("), self.expression()?, Text(" "), Text(spelling), Text(" ...)")]
            }
            "fL" | "fR" => {
                let (spelling, _) = operator(self.take(2)?)?;
                return self.infix(&[spelling]);
            }
            code @ ("pp" | "mm") if !self.eat("_") => {
                vec![self.expression()?, Text(operator(code)?.0)]
            }
            code => match operator(code)? {
                (spelling, 1) => vec![Text(spelling), self.expression()?],
                (spelling, 2) => return self.infix(&[spelling]),
                _ => return None,
            },
        };
        Some(self.sequence(parts))
    }

    /// Operands with these operators between them, always in brackets.
    fn infix(&mut self, operators: &[&'a str]) -> Parsed<'a> {
        let mut parts = vec![Text("("), self.expression()?];
        for operator in operators {
            parts.extend([Text(" "), Text(operator), Text(" "), self.expression()?]);
        }
        parts.push(Text(")"));
        Some(self.sequence(parts))
    }

    fn expressions(&mut self) -> Parsed<'a> {
        self.list_until("E", Self::expression)
    }

    fn literal(&mut self) -> Parsed<'a> {
        self.expect("L")?;
        if self.eat("_Z") || self.eat("Z") {
            let entity = self.encoding().filter(|_| self.eat("E"))?;
            // As an argument, a function is written without its signature.
            return Some(match self.nodes.last() {
                Some(&Node::Function { name, .. }) => name,
                _ => entity,
            });
        }
        let type_ = self.type_()?;
        let sign = Text(if self.eat("n") { "-" } else { "" });
        let value = self.take_while(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f' | b'_'));
        self.expect("E")?;
        let suffix = match (type_, value) {
            (Text("bool"), "0") => return Some(Text("false")),
            (Text("bool"), "1") => return Some(Text("true")),
            (Text("decltype(nullptr)"), _) => return Some(Text("nullptr")),
            (Text("int"), _) if sign == Text("") => return Some(Text(value)),
            (Text("int"), _) => "",
            (Text("unsigned int"), _) => "u",
            (Text("long"), _) => "l",
            (Text("unsigned long"), _) => "ul",
            (Text("long long"), _) => "ll",
            (Text("unsigned long long"), _) => "ull",
            _ => return Some(self.sequence([Text("("), type_, Text(")"), sign, Text(value)])),
        };
        Some(self.sequence([sign, Text(value), Text(suffix)]))
    }

    fn function_parameter(&mut self) -> Parsed<'a> {
        if self.eat("fpT") {
            return Some(Text("this"));
        } else if self.take(2)? == "fL" {
            self.digits();
            self.expect("p")?;
        }
        self.qualifiers();
        let number = self.index(10)? + 1;
        Some(self.sequence([Text("{parm#"), Number(number), Text("}")]))
    }

    /// `T::value`, `std::is_same<T, U>::value`.
    fn dependent_name(&mut self) -> Parsed<'a> {
        self.expect("sr")?;
        let scope = if self.peek(0).is_ascii_digit() { self.scopes()? } else { self.type_()? };
        let name = self.member_name()?;
        Some(self.node(Node::Scoped { scope, name }))
    }

    /// Scopes that are no types, and so no substitutions.
    fn scopes(&mut self) -> Parsed<'a> {
        let mut scope: Part = self.member_name()?;
        while !self.eat("E") {
            let name = self.member_name()?;
            scope = self.node(Node::Scoped { scope, name });
        }
        Some(scope)
    }

    fn member_name(&mut self) -> Parsed<'a> {
        let name = if self.eat("on") {
            self.operator_name()?
        } else if self.eat("dn") {
            let class =
                if self.peek(0).is_ascii_digit() { self.source_name()? } else { self.type_()? };
            self.sequence([Text("~"), class])
        } else {
            self.source_name()?
        };
        self.with_any_arguments(name)
    }
}
