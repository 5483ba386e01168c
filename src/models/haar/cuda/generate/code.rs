//! PTX text, with a fresh register for each result.

use std::fmt::{self, Display};

use crate::models::haar::gpu::layout::Memory;

/// A 32-bit register or immediate.
#[derive(Clone, Copy)]
pub enum Value {
    Register(usize),
    Int(i64),
    Float(f32),
}

#[derive(Clone, Copy)]
pub struct Predicate(usize);

/// The code for one marker, which has one window to look at.
pub struct Code<'a> {
    lines: Vec<String>,
    values: usize,
    predicates: usize,
    memory: Memory,
    /// The register with the address of the window's top left corner.
    table: &'a str,
    /// The register with the window's norm.
    pub norm: &'a str,
}

impl<'a> Code<'a> {
    pub fn new(memory: Memory, table: &'a str, norm: &'a str) -> Self {
        Self { lines: Vec::new(), values: 0, predicates: 0, memory, table, norm }
    }

    /// The result of `instruction`.
    pub fn compute<const N: usize>(
        &mut self,
        instruction: &str,
        operands: [&dyn Display; N],
    ) -> Value {
        let result = self.new_register();
        let operands = operands.map(ToString::to_string).join(", ");
        self.lines.push(format!("{instruction} {result}, {operands};"));
        result
    }

    /// The table entry at `offset`. The load is volatile, or the assembler would keep every entry
    /// that is ever used again in a register, and run out of them.
    pub fn load(&mut self, offset: u32) -> Value {
        let instruction = match self.memory {
            Memory::Shared => "ld.volatile.shared.u32",
            Memory::Global => "ld.global.u32",
        };
        self.compute(instruction, [&format!("[{}+{}]", self.table, 4 * offset)])
    }

    /// Whether `comparison` holds of the operands, and whether it does not.
    /// Both are false unless `reached`.
    pub fn compare(
        &mut self,
        comparison: Comparison,
        reached: Option<Predicate>,
    ) -> [Predicate; 2] {
        let Comparison { relation, kind, operands: [a, b] } = comparison;
        let [yes, no] = [0, 1].map(|index| Predicate(self.predicates + index));
        self.predicates += 2;
        self.lines.push(match reached {
            Some(reached) => format!("setp.{relation}.and.{kind} {yes}|{no}, {a}, {b}, {reached};"),
            None => format!("setp.{relation}.{kind} {yes}|{no}, {a}, {b};"),
        });
        [yes, no]
    }

    pub fn add_if(&mut self, condition: Predicate, sum: Value, term: f32) {
        self.lines.push(format!("@{condition} add.rn.f32 {sum}, {sum}, {};", Value::Float(term)));
    }

    /// The value of the case at index `which`, which all lanes must agree on.
    pub fn switch<T>(
        &mut self,
        which: &str,
        cases: &[T],
        write_case: impl Fn(&mut Self, &T) -> Value,
    ) -> Value {
        let result = self.new_register();
        let labels: Vec<_> = (0..cases.len()).map(|index| format!("CASE{index}")).collect();
        self.lines.push(format!("CASES: .branchtargets {};", labels.join(", ")));
        self.lines.push(format!("brx.idx.uni {which}, CASES;"));
        for (label, case) in labels.iter().zip(cases) {
            self.lines.push(format!("{label}:"));
            let value = write_case(self, case);
            self.lines.push(format!("mov.f32 {result}, {value}; bra.uni DONE;"));
        }
        self.lines.push("DONE:".to_owned());
        result
    }

    /// A block of PTX that leaves `value` in the register `result`.
    pub fn finish(self, result: &str, value: Value) -> String {
        let Self { lines, values, predicates, .. } = self;
        let declarations = format!(".reg .b32 %v<{values}>; .reg .pred %q<{predicates}>;");
        format!("{{\n{declarations}\n{}\nmov.f32 {result}, {value};\n}}\n", lines.join("\n"))
    }

    fn new_register(&mut self) -> Value {
        self.values += 1;
        Value::Register(self.values - 1)
    }
}

pub struct Comparison {
    relation: &'static str,
    kind: &'static str,
    operands: [Value; 2],
}

impl Comparison {
    pub fn float_under(a: Value, b: Value) -> Self {
        Self { relation: "lt", kind: "f32", operands: [a, b] }
    }

    pub fn at_least(a: Value, b: Value) -> Self {
        Self { relation: "ge", kind: "u32", operands: [a, b] }
    }
}

impl Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Register(number) => write!(f, "%v{number}"),
            Self::Int(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "0f{:08X}", value.to_bits()),
        }
    }
}

impl Display for Predicate {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "%q{}", self.0)
    }
}
