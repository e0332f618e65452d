//! The text of formulas. The build script uses this file too, so it needs nothing else.

const MAX_BYTES: usize = 4096;
const MAX_NESTING: usize = 32;
/// Also bounds the depth of the tree, which is walked by recursion.
const MAX_TERMS: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
}

/// Arithmetic over operands: names as parsed, then positions among a set's native events.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Formula<T> {
    Operand(T),
    Constant(f64),
    Operation(Operator, Box<[Formula<T>; 2]>),
}

impl<T> Formula<T> {
    /// The operands, left to right.
    pub(crate) fn operands(&self) -> Vec<&T> {
        match self {
            Self::Operand(operand) => vec![operand],
            Self::Constant(_) => Vec::new(),
            Self::Operation(_, sides) => sides.iter().flat_map(Self::operands).collect(),
        }
    }
}

impl Formula<String> {
    /// Reads names, `{any-name}`, numbers, `+ - * /` and parentheses.
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        if text.len() > MAX_BYTES {
            return Err(format!("the formula is over {MAX_BYTES} bytes long"));
        }
        let mut parser = Parser { rest: text, terms: 0 };
        let formula = parser.sum(0)?;
        match parser.rest.trim() {
            "" => Ok(formula),
            _ => Err(parser.expected("an operator")),
        }
    }
}

struct Parser<'a> {
    rest: &'a str,
    terms: usize,
}

type Parsed = Result<Formula<String>, String>;

impl<'a> Parser<'a> {
    fn sum(&mut self, depth: usize) -> Parsed {
        self.chain([('+', Operator::Add), ('-', Operator::Subtract)], Self::product, depth)
    }

    fn product(&mut self, depth: usize) -> Parsed {
        self.chain([('*', Operator::Multiply), ('/', Operator::Divide)], Self::term, depth)
    }

    fn chain(
        &mut self,
        operators: [(char, Operator); 2],
        side: fn(&mut Self, usize) -> Parsed,
        depth: usize,
    ) -> Parsed {
        let mut left = side(self, depth)?;
        while let Some((_, operator)) = operators.into_iter().find(|(sign, _)| self.eat(*sign)) {
            left = Formula::Operation(operator, Box::new([left, side(self, depth)?]));
        }
        Ok(left)
    }

    fn term(&mut self, depth: usize) -> Parsed {
        if self.eat('(') {
            if depth == MAX_NESTING {
                return Err(format!("parentheses nest more than {MAX_NESTING} deep"));
            }
            let inner = self.sum(depth + 1)?;
            return if self.eat(')') { Ok(inner) } else { Err(self.expected("`)`")) };
        }
        self.terms += 1;
        if self.terms > MAX_TERMS {
            return Err(format!("the formula has over {MAX_TERMS} terms"));
        }
        if self.eat('{') {
            let name = self.take_while(|_, c| c != '}').trim();
            if name.is_empty() || !self.eat('}') {
                return Err(self.expected("an event name and `}`"));
            }
            return Ok(Formula::Operand(name.to_owned()));
        }
        if self.rest.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
            let text = self.take_while(|before, c| {
                c.is_ascii_alphanumeric() || c == '.' || ("+-".contains(c) && "eE".contains(before))
            });
            let number = text.parse().ok().filter(|number: &f64| number.is_finite());
            return number
                .map(Formula::Constant)
                .ok_or_else(|| format!("`{text}` is not a number"));
        }
        match self.take_while(|_, c| c.is_ascii_alphanumeric() || "_.:=".contains(c)) {
            "" => Err(self.expected("an event name, a number or `(`")),
            name => Ok(Formula::Operand(name.to_owned())),
        }
    }

    fn eat(&mut self, sign: char) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(sign).map(|rest| self.rest = rest).is_some()
    }

    /// `belongs` sees the character before, too.
    fn take_while(&mut self, belongs: impl Fn(char, char) -> bool) -> &'a str {
        let mut before = ' ';
        let end = self.rest.find(|c| !belongs(std::mem::replace(&mut before, c), c));
        let (taken, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    fn expected(&self, what: &str) -> String {
        match self.rest.trim().chars().take(20).collect::<String>().as_str() {
            "" => format!("expected {what} at the end of the formula"),
            found => format!("expected {what} at `{found}`"),
        }
    }
}
