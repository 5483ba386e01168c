//! Straight-line code in no particular language, with a fresh register for each result.

/// A 32-bit register or constant.
#[derive(Clone, Copy)]
pub enum Value {
    Register(usize),
    Int(u32),
    Float(f32),
    Predicate(usize),
}

/// The code that computes one stage's sum for one window.
#[derive(Default)]
pub struct Code {
    /// The initial value of the sum.
    pub start: f32,
    pub steps: Vec<Step>,
    pub registers: usize,
    pub predicates: usize,
}

pub enum Step {
    /// Loads into a register the table's entry at this offset from the window's top left corner.
    Load(Value, u32),
    Compute(Value, Operation, Vec<Value>),
    /// Sets one predicate if the comparison holds, and the other if it does not. Neither is set
    /// unless the node is `reached`.
    Compare {
        outcomes: [Value; 2],
        comparison: Comparison,
        reached: Option<Value>,
    },
    /// Adds to the sum if the predicate is set.
    AddIf(Value, f32),
}

#[derive(Clone, Copy)]
pub enum Operation {
    Add,
    Subtract,
    MultiplyAdd,
    ShiftRight,
    And,
    /// The first operand if the third is set, or else the second.
    Select,
    SignedToFloat,
    UnsignedToFloat,
    AddFloats,
    MultiplyFloats,
}

#[derive(Clone, Copy)]
pub enum Comparison {
    /// A Haar node's test, which takes the window's norm into account.
    Under {
        feature: Value,
        threshold: f32,
    },
    AtLeast(Value, Value),
}

impl Code {
    pub fn compute<const N: usize>(&mut self, operation: Operation, operands: [Value; N]) -> Value {
        self.assign(|result| Step::Compute(result, operation, operands.into()))
    }

    pub fn load(&mut self, offset: u32) -> Value {
        self.assign(|result| Step::Load(result, offset))
    }

    pub fn compare(&mut self, comparison: Comparison, reached: Option<Value>) -> [Value; 2] {
        let outcomes = [0, 1].map(|index| Value::Predicate(self.predicates + index));
        self.predicates += 2;
        self.steps.push(Step::Compare { outcomes, comparison, reached });
        outcomes
    }

    fn assign(&mut self, step: impl FnOnce(Value) -> Step) -> Value {
        let result = Value::Register(self.registers);
        self.registers += 1;
        self.steps.push(step(result));
        result
    }
}
