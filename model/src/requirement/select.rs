//! The parser of a select section.

use super::{Comparison, Defaults, Expression, Number, Operator, RequirementError, Resource};
use crate::scanner::Scanner;
use crate::units::{decimal, split_suffix};
use crate::{Size, SizeUnit, bounds};

type Parsed = Result<Expression, RequirementError>;

/// LSF's built-in resources that no slave reports.
const UNREPORTED: [&str; 13] = [
    "pg", "io", "ls", "login", "logins", "it", "idle", "model", "cpuf", "maxtmp", "ndisks",
    "ngpus", "status",
];

/// Reads `body`. `whole` is the string that it stands in, which one of LSF's messages quotes.
pub(super) fn parse(
    body: &str,
    whole: &str,
    defaults: Defaults,
) -> Result<Option<Expression>, RequirementError> {
    if body.trim().is_empty() {
        return Ok(None);
    }
    let paired = body.replace("&&", "").replace("||", "");
    if let Some(lone) = paired.chars().find(|&mark| mark == '&' || mark == '|') {
        return Err(RequirementError::LoneOperator(whole.into(), lone));
    }
    let mut parser =
        Parser { scanner: Scanner::new(body), defaults, unit: defaults.unit, depth: 0 };
    let expression = parser.any()?;
    match parser.scanner.rest() {
        "" => Ok(Some(expression)),
        _ => Err(parser.expected("an operator")),
    }
}

struct Parser<'a> {
    scanner: Scanner<'a>,
    defaults: Defaults<'a>,
    /// The unit of the resource last named, to which a number with a suffix is converted. LSF
    /// counts `tmp` in megabytes whatever the cluster's unit.
    unit: SizeUnit,
    depth: usize,
}

/// From the loosest operator to the tightest.
impl Parser<'_> {
    fn any(&mut self) -> Parsed {
        self.list("||", Self::all, Expression::Any)
    }

    fn all(&mut self) -> Parsed {
        self.list("&&", Self::equality, Expression::All)
    }

    fn equality(&mut self) -> Parsed {
        self.chain(&Comparison::EQUALITY, Self::order, Expression::Compare)
    }

    fn order(&mut self) -> Parsed {
        self.chain(&Comparison::ORDER, Self::sum, Expression::Compare)
    }

    fn sum(&mut self) -> Parsed {
        let operators = [("+", Operator::Add), ("-", Operator::Subtract)];
        self.chain(&operators, Self::product, Expression::Calculate)
    }

    fn product(&mut self) -> Parsed {
        let operators = [("*", Operator::Multiply), ("/", Operator::Divide)];
        self.chain(&operators, Self::unary, Expression::Calculate)
    }

    fn unary(&mut self) -> Parsed {
        if self.scanner.take("!") {
            Ok(Expression::Not(self.nested(Self::unary)?.into()))
        } else if self.scanner.take("-") {
            let operand = self.nested(Self::unary)?;
            Ok(Expression::Calculate(Operator::Subtract, constant(0.0).into(), operand.into()))
        } else if self.scanner.take("(") {
            let inner = self.nested(Self::any)?;
            self.close(inner)
        } else {
            self.operand()
        }
    }

    fn operand(&mut self) -> Parsed {
        let Some(word) = self.scanner.word(is_name_letter) else {
            return Err(RequirementError::ExpectedOperand(self.found()));
        };
        match word {
            "hname" => self.string_test(|_, name| name.parse().ok().map(Expression::IsHost)),
            "type" => self.string_test(|defaults, name| match name {
                "any" => Some(constant(1.0)),
                "local" => Some(Expression::IsType(defaults.local_type.into())),
                name => Some(Expression::IsType(name.into())),
            }),
            "server" => Ok(constant(1.0)),
            "defined" if self.scanner.take("(") => {
                let name = self.scanner.word(is_name_letter).unwrap_or_default();
                self.resource(name)?;
                self.close(constant(1.0))
            }
            _ if word.starts_with(|first: char| first.is_ascii_digit() || first == '.') => {
                let malformed = || RequirementError::Select(format!("<{word}> is not a number"));
                self.number(word).map(constant).ok_or_else(malformed)
            }
            name => self.resource(name),
        }
    }
}

impl Parser<'_> {
    fn list(
        &mut self,
        separator: &str,
        operand: fn(&mut Self) -> Parsed,
        join: fn(Vec<Expression>) -> Expression,
    ) -> Parsed {
        let mut operands = vec![operand(self)?];
        while self.scanner.take(separator) {
            operands.push(operand(self)?);
        }
        Ok(match operands.len() {
            1 => operands.remove(0),
            _ => join(operands),
        })
    }

    fn chain<How: Copy>(
        &mut self,
        operators: &[(&str, How)],
        operand: fn(&mut Self) -> Parsed,
        join: fn(How, Box<Expression>, Box<Expression>) -> Expression,
    ) -> Parsed {
        let mut left = operand(self)?;
        while let Some(how) = self.scanner.take_one_of(operators) {
            left = join(how, left.into(), operand(self)?.into());
            // A chain deepens the tree without any recursion here.
            if depth(&left) > bounds::NESTING {
                return Err(RequirementError::TooDeep);
            }
        }
        Ok(left)
    }

    fn nested(&mut self, inner: fn(&mut Self) -> Parsed) -> Parsed {
        if self.depth == bounds::NESTING {
            return Err(RequirementError::TooDeep);
        }
        self.depth += 1;
        let parsed = inner(self);
        self.depth -= 1;
        parsed
    }

    fn close(&mut self, inner: Expression) -> Parsed {
        match self.scanner.take(")") {
            true => Ok(inner),
            false => Err(self.expected("\")\"")),
        }
    }

    /// Reads the `== value` or `!= value` after the name of a string resource.
    fn string_test(&mut self, equals: fn(Defaults, &str) -> Option<Expression>) -> Parsed {
        let Some(how) = self.scanner.take_one_of(&Comparison::EQUALITY) else {
            return Err(self.expected("\"==\" or \"!=\""));
        };
        let bare = |letter| is_name_letter(letter) || letter == '-';
        let Some(value) = self.scanner.quoted().or_else(|| self.scanner.word(bare)) else {
            return Err(RequirementError::ExpectedOperand(self.found()));
        };
        let test = equals(self.defaults, value)
            .ok_or_else(|| RequirementError::Select(format!("<{value}> is not a valid name")))?;
        Ok(match how {
            Comparison::Equal => test,
            _ => Expression::Not(test.into()),
        })
    }

    fn number(&self, word: &str) -> Option<f64> {
        match split_suffix(word) {
            (number, "") => decimal(number),
            _ => Some(Size::parse(word, self.unit)?.count(self.unit)),
        }
    }

    fn resource(&mut self, name: &str) -> Parsed {
        let resource = match name {
            "ncpus" => Resource::Cpus,
            "maxmem" => Resource::Memory,
            "maxswp" => Resource::Swap,
            "r15s" => Resource::RunQueue15s,
            "r1m" | "cpu" => Resource::RunQueue1m,
            "r15m" => Resource::RunQueue15m,
            "ut" => Resource::Utilisation,
            "mem" => Resource::FreeMemory,
            "swp" | "swap" => Resource::FreeSwap,
            "slots" => Resource::FreeSlots,
            "tmp" => Resource::FreeTmp,
            _ if UNREPORTED.contains(&name) => {
                return Err(RequirementError::Unsupported(format!("select[{name}]")));
            }
            _ => return Err(RequirementError::Select(format!("Unknown resource <{name}>"))),
        };
        self.unit = match resource {
            Resource::FreeTmp => SizeUnit::Mega,
            _ => self.defaults.unit,
        };
        Ok(Expression::Resource(resource, self.unit))
    }

    fn found(&self) -> String {
        match self.scanner.rest().split_whitespace().next() {
            Some(token) => format!("\"{token}\""),
            None => "end of section".into(),
        }
    }

    fn expected(&self, what: &str) -> RequirementError {
        RequirementError::Select(format!("Expected {what} but found {}", self.found()))
    }
}

fn constant(value: f64) -> Expression {
    Expression::Number(Number(value))
}

fn is_name_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_' || letter == '.'
}

fn depth(expression: &Expression) -> usize {
    1 + match expression {
        Expression::Not(operand) => depth(operand),
        Expression::Compare(_, left, right) | Expression::Calculate(_, left, right) => {
            depth(left).max(depth(right))
        }
        Expression::All(operands) | Expression::Any(operands) => {
            operands.iter().map(depth).max().unwrap_or(0)
        }
        _ => 0,
    }
}
