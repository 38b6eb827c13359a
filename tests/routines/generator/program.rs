//! One random body. Every number is a `u32`, every loop is bounded, and effects go to a log.
//!
//! `@w` stands where only a plain `async fn` passes the world, and `@cleanup` and `@end` around a
//! cleanup's block.

use fastrand::Rng;

pub fn generate(seed: u64, callees: u64, size: u32) -> String {
    let scope = Scope { numbers: vec![("a".to_owned(), false)], ..Scope::default() };
    let mut writer = Writer { rng: Rng::with_seed(seed), callees, budget: size, names: 0 };
    writer.block(scope, |writer, scope| format!("Some({})", writer.number(scope)))
}

#[derive(Clone, Default)]
struct Scope {
    /// Each with whether it may be assigned to.
    numbers: Vec<(String, bool)>,
    texts: Vec<String>,
    loops: Vec<String>,
    depth: u32,
    is_in_async_block: bool,
}

impl Scope {
    fn with(&self, name: &str) -> Self {
        let mut inner = self.clone();
        inner.numbers.push((name.to_owned(), false));
        inner
    }

    fn constants(&self) -> Self {
        let numbers = self.numbers.iter().filter(|(_, is_mutable)| !is_mutable).cloned().collect();
        Self { numbers, texts: Vec::new(), ..self.clone() }
    }
}

struct Writer {
    rng: Rng,
    callees: u64,
    /// How many more compound things may be written.
    budget: u32,
    names: u32,
}

impl Writer {
    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn spend(&mut self, scope: &Scope) -> bool {
        let can = self.budget > 0 && scope.depth < 4;
        self.budget -= u32::from(can);
        can
    }

    fn plain_number(&mut self, scope: &Scope) -> String {
        match (self.rng.u32(..5), self.rng.choice(&scope.numbers)) {
            (0..3, Some((name, _))) => name.clone(),
            (3, _) => format!("{}u32", self.rng.u32(..9)),
            _ => "w.roll()".to_owned(),
        }
    }

    fn number(&mut self, scope: &Scope) -> String {
        if self.rng.u32(..5) < 2 || !self.spend(scope) {
            return self.plain_number(scope);
        }
        let value = |writer: &mut Self, scope: &Scope| writer.block(scope.clone(), Self::number);
        match self.rng.u32(..13) {
            0 | 1 => format!("mix({}, {})", self.number(scope), self.number(scope)),
            2 => format!("({} ^ {})", self.number(scope), self.number(scope)),
            3 | 4 => format!("{}.await.unwrap_or(7)", self.call(scope)),
            5 if !scope.is_in_async_block => format!("{}.await?", self.call(scope)),
            6 => {
                let (test, yes, no) = (self.test(scope), value(self, scope), value(self, scope));
                format!("(if {test} {yes} else {no})")
            }
            7 => {
                let (on, name) = (self.number(scope), self.name("m"));
                let (inner, guard) = (scope.with(&name), self.plain_number(scope));
                let (first, second) = (value(self, scope), value(self, &inner));
                let last = self.number(&inner);
                format!(
                    "(match {on} % 4 {{ 0 => {first}, {name} if {name} > {guard} % 4 => {second}, \
                     {name} => {last} }})"
                )
            }
            8 => format!("either(race({}).await)", self.branches(scope)),
            9 => format!("both(join({}).await)", self.branches(scope)),
            10 => {
                let (label, early) = (self.name("'b"), self.plain_number(scope));
                // Rust refuses a plain `break` in a labelled block, and all of these have labels.
                let (test, rest) = (self.test(scope), value(self, scope));
                format!("({label}: {{ if {test} {{ break {label} {early}; }} {rest} }})")
            }
            11 => {
                let (first, second) = (self.number(scope), self.number(scope));
                format!("[{first}, {second}][({} % 2) as usize]", self.number(scope))
            }
            _ => format!("({})", value(self, scope)),
        }
    }

    fn call(&mut self, scope: &Scope) -> String {
        let argument = self.number(scope);
        match self.callees {
            0 => format!("later(@w{argument})"),
            count => format!("p{}(@w{argument})", self.rng.u64(..count)),
        }
    }

    /// Two blocks. Rust lets only one of them borrow the mutable locals.
    fn branches(&mut self, scope: &Scope) -> String {
        let inner = Scope { loops: Vec::new(), is_in_async_block: true, ..scope.clone() };
        let mut blocks = [
            format!("async {}", self.block(inner.clone(), Self::number)),
            format!("async move {}", self.block(inner.constants(), Self::number)),
        ];
        self.rng.shuffle(&mut blocks);
        blocks.join(", ")
    }

    fn test(&mut self, scope: &Scope) -> String {
        let first = format!("{} % 3 != 0", self.number(scope));
        match self.rng.u32(..5) {
            0 => format!("{first} && {} % 2 == 0", self.number(scope)),
            1 => format!("({first} || {} % 2 == 0)", self.number(scope)),
            _ => first,
        }
    }

    fn block(&mut self, mut scope: Scope, tail: impl Fn(&mut Self, &Scope) -> String) -> String {
        let (mut text, first) = ("{\n".to_owned(), scope.numbers.len());
        let count = if scope.depth == 0 { 7 } else { self.rng.u32(1..4) };
        scope.depth += 1;
        for _ in 0..count {
            text += &self.statement(&mut scope, first);
            text += "\n";
        }
        text + &tail(self, &scope) + "}"
    }

    fn unit_block(&mut self, scope: &Scope) -> String {
        self.block(scope.clone(), |_, _| String::new())
    }

    /// The numbers from the index `first` on were declared in the same block.
    fn statement(&mut self, scope: &mut Scope, first: usize) -> String {
        let mutable = scope.numbers.iter().filter(|(_, is_mutable)| *is_mutable);
        let mutable = self.rng.choice(Vec::from_iter(mutable)).map(|(name, _)| name.clone());
        match (self.rng.u32(..22), mutable) {
            (0..3, _) => {
                let (value, is_mutable) = (self.number(scope), self.rng.bool());
                let name = match self.rng.bool() && scope.numbers.len() > first {
                    true => scope.numbers.pop().unwrap().0,
                    false => self.name("n"),
                };
                scope.numbers.push((name.clone(), is_mutable));
                format!("let {}{name} = {value};", if is_mutable { "mut " } else { "" })
            }
            (3, Some(name)) => format!("{name} = {};", self.number(scope)),
            (4, Some(name)) => format!("{name} ^= {};", self.number(scope)),
            (5, Some(name)) => format!("until(|| {{ {name} ^= 5; w.roll() % 2 == 0 }}).await;"),
            (5 | 6, _) => "next_frame().await;".to_owned(),
            (7, _) => format!("wait_frames(u64::from({} % 3)).await;", self.number(scope)),
            (8, _) => {
                let inner = self.plain_number(&scope.constants());
                format!("@cleanup {{ w.log(mix({}, {inner})); }} @end", self.rng.u32(..99))
            }
            (9, _) => {
                let (name, value) = (self.name("t"), self.plain_number(scope));
                scope.texts.push(name.clone());
                format!("let {name} = format!(\"<{{}}>\", {value});")
            }
            (10, _) if !scope.texts.is_empty() => {
                format!("w.say(format!(\"{{{}}}\"));", self.rng.choice(&scope.texts).unwrap())
            }
            (11 | 12, _) if !scope.loops.is_empty() => {
                let (word, test) = (["break", "continue"][self.rng.usize(..2)], self.test(scope));
                format!("if {test} {{ {word} {}; }}", self.rng.choice(&scope.loops).unwrap())
            }
            (13, _) => {
                let (on, value) = (self.number(scope), self.number(scope));
                let value =
                    if scope.is_in_async_block { value } else { format!("keep_odd({value})") };
                format!("if {on} % 5 == 0 {{ return {value}; }}")
            }
            (14..20, _) if self.spend(scope) => self.compound(scope),
            _ => format!("w.log({});", self.number(scope)),
        }
    }

    fn compound(&mut self, scope: &mut Scope) -> String {
        let (name, label) = (self.name("i"), self.name("'l"));
        let mut looping = scope.with(&name);
        looping.loops.push(label.clone());
        match self.rng.u32(..8) {
            0 => format!("if {} {}", self.test(scope), self.unit_block(scope)),
            1 => {
                let (on, inner) = (self.number(scope), scope.with(&name));
                let (test, yes, no) =
                    (self.test(&inner), self.unit_block(&inner), self.unit_block(scope));
                format!("if let Some({name}) = keep_odd({on}) && {test} {yes} else {no}")
            }
            2..5 => {
                let n = self.number(scope);
                let items = [
                    format!("0..{n} % 3"),
                    format!("1..={n} % 3"),
                    format!("(0..{n} % 3).rev()"),
                    format!("[{n}, 4]"),
                    format!("Vec::from([{n}, 5])"),
                ];
                let items = self.rng.choice(items).unwrap();
                format!("{label}: for {name} in {items} {}", self.unit_block(&looping))
            }
            5 => {
                // The counter changes, so nothing may take it for a constant.
                looping.numbers.pop();
                let (test, body) = (self.test(scope), self.unit_block(&looping));
                let head = format!("{label}: while {name} < 3 && {test}");
                format!("let mut {name} = 0u32; {head} {{ {name} += 1; {body} }}")
            }
            6 => {
                looping.numbers.pop();
                let body = self.unit_block(&looping);
                let end = format!("if {name} == 2 {{ break; }} {name} += 1;");
                format!("let mut {name} = 0u32; {label}: loop {{ {end} {body} }}")
            }
            _ => {
                let (on, otherwise) = (self.number(scope), self.unit_block(scope));
                let value = if scope.is_in_async_block { "3" } else { "None" };
                *scope = scope.with(&name);
                format!(
                    "let Some({name}) = keep_odd({on} | w.roll()) else {{ {otherwise} return {value}; }};"
                )
            }
        }
    }
}
