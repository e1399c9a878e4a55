//! The values in a kind's description: YAML in which `$(path)` stands for a field of the custom resource.
//!
//! docs/reference/workload-kinds.md lists the functions.

use serde::Deserialize;
use serde_json::Value;

use super::path::PathPattern;
use super::traced::{Content, Traced};
use crate::model::field_path::Step;
use crate::model::json::Json;
use crate::model::quantity;
use crate::model::text::{did_you_mean, truncated};
use crate::model::well_known::matches_pattern;

/// The limit on a computed text: no name or label is longer, and every group of an object may repeat the text.
const MAX_TEXT_CHARS: usize = 320;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub enum Expression {
    #[default]
    Unset,
    Literal(Value),
    Field(FieldReference),
    /// The number of a group among its copies, as text.
    Copy,
    GroupName,
    Text(Vec<Expression>),
    Map(Vec<(Expression, Expression)>),
    List(Vec<Expression>),
    Call(Function, Vec<Expression>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum FieldReference {
    FromRoot(PathPattern),
    /// A path from the scope, after that many times `../`.
    Relative(usize, PathPattern),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Function {
    FirstOf,
    If,
    In,
    NotIn,
    Merge,
    ForEach,
    Without,
    Cycle,
    Sum,
    Product,
    Min,
    Max,
    JavaMebibytes,
    HasKey,
    Unset,
    Guess,
}

/// Each function by name, with the fewest arguments that it takes and the most.
const FUNCTIONS: [(&str, Function, usize, usize); 16] = [
    ("$firstOf", Function::FirstOf, 1, usize::MAX),
    ("$if", Function::If, 2, 3),
    ("$in", Function::In, 2, usize::MAX),
    ("$notIn", Function::NotIn, 2, usize::MAX),
    ("$merge", Function::Merge, 1, usize::MAX),
    ("$forEach", Function::ForEach, 2, 2),
    ("$without", Function::Without, 2, usize::MAX),
    ("$cycle", Function::Cycle, 2, 2),
    ("$sum", Function::Sum, 1, usize::MAX),
    ("$product", Function::Product, 1, usize::MAX),
    ("$min", Function::Min, 1, usize::MAX),
    ("$max", Function::Max, 1, usize::MAX),
    ("$javaMebibytes", Function::JavaMebibytes, 1, 1),
    ("$hasKey", Function::HasKey, 2, usize::MAX),
    ("$unset", Function::Unset, 1, 1),
    ("$guess", Function::Guess, 1, 1),
];

impl TryFrom<Value> for Expression {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        Self::parse(&value)
    }
}

impl Expression {
    fn parse(value: &Value) -> Result<Self, String> {
        match value {
            Value::Null => Ok(Self::Unset),
            Value::String(text) => Self::parse_text(text),
            Value::Array(items) => items.iter().map(Self::parse).collect::<Result<_, _>>().map(Self::List),
            Value::Object(fields) => match fields.keys().find(|key| key.starts_with('$') && !key.starts_with("$(")) {
                Some(name) if fields.len() == 1 => Self::parse_call(name, &value[name]),
                Some(name) => Err(format!("{name} has to be the only key of its map")),
                None => {
                    let entries = fields.iter().map(|(key, value)| Ok((Self::parse_text(key)?, Self::parse(value)?)));
                    entries.collect::<Result<_, _>>().map(Self::Map)
                }
            },
            Value::Bool(_) | Value::Number(_) => Ok(Self::Literal(value.clone())),
        }
    }

    fn parse_call(name: &str, arguments: &Value) -> Result<Self, String> {
        let Some((_, function, fewest, most)) = FUNCTIONS.iter().find(|(known, ..)| *known == name) else {
            let guess = did_you_mean(name, FUNCTIONS.map(|(known, ..)| known));
            return Err(format!("there is no function {name}{guess}"));
        };
        if !(*fewest..=*most).contains(&arguments.items().len()) {
            let amount = match *most {
                usize::MAX => format!("{fewest} or more"),
                most if most == *fewest => most.to_string(),
                most => format!("{fewest} or {most}"),
            };
            return Err(format!("{name} takes a list of {amount}"));
        }
        Ok(Self::Call(*function, arguments.items().iter().map(Self::parse).collect::<Result<_, _>>()?))
    }

    fn parse_text(text: &str) -> Result<Self, String> {
        let mut parts = Vec::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once("$(") {
            let (path, after) = after.split_once(')').ok_or_else(|| format!("{text} lacks a )"))?;
            parts.extend((!before.is_empty()).then(|| Self::Literal(before.into())));
            parts.push(Self::parse_reference(path.trim())?);
            rest = after;
        }
        parts.extend((!rest.is_empty() || parts.is_empty()).then(|| Self::Literal(rest.into())));
        Ok(if parts.len() == 1 { parts.remove(0) } else { Self::Text(parts) })
    }

    fn parse_reference(path: &str) -> Result<Self, String> {
        if path == "@copy" {
            return Ok(Self::Copy);
        }
        if path == "@name" {
            return Ok(Self::GroupName);
        }
        if let Some(path) = path.strip_prefix('/') {
            return Ok(Self::Field(FieldReference::FromRoot(path.to_owned().try_into()?)));
        }
        let relative = path.trim_start_matches("../");
        let ups = (path.len() - relative.len()) / "../".len();
        Ok(Self::Field(FieldReference::Relative(ups, relative.to_owned().try_into()?)))
    }

    pub fn is_field(&self) -> bool {
        matches!(self, Self::Field(_))
    }

    /// The expression's value, with null for each part that depends on the object.
    pub fn literal_parts(&self) -> Value {
        match self {
            Self::Literal(value) => value.clone(),
            Self::List(items) => items.iter().map(Self::literal_parts).collect(),
            Self::Map(entries) => {
                let named = entries.iter().filter_map(|(key, value)| match key {
                    Self::Literal(key) => Some((key.text(), value.literal_parts())),
                    _ => None,
                });
                named.collect()
            }
            _ => Value::Null,
        }
    }

    /// Whether the object's name is a part of the expression's value.
    pub fn reads_name(&self) -> bool {
        match self {
            Self::Field(FieldReference::FromRoot(path)) => path.to_path().as_str() == "metadata.name",
            Self::Text(parts) => parts.iter().any(Self::reads_name),
            Self::Map(entries) => entries.iter().any(|(_, value)| value.reads_name()),
            _ => false,
        }
    }
}

/// Where in which object an expression is evaluated.
#[derive(Clone)]
pub struct ObjectScope<'a> {
    pub object: &'a Value,
    pub path: PathPattern,
    pub copy: u64,
    pub group_name: Option<String>,
    /// Otherwise each `$guess` is unset.
    pub takes_guesses: bool,
}

impl<'a> ObjectScope<'a> {
    pub fn new(object: &'a Value, path: PathPattern) -> Self {
        Self { object, path, copy: 0, group_name: None, takes_guesses: true }
    }

    pub fn evaluate(&self, expression: &Expression) -> Traced<'a> {
        let content = match expression {
            Expression::Unset => Content::default(),
            Expression::Literal(value) => return Traced::derived(None, value.clone()),
            Expression::Copy => return Traced::derived(None, self.copy.to_string()),
            Expression::GroupName => return Traced::derived(None, self.group_name.clone()),
            Expression::Field(reference) => return self.read(reference),
            Expression::Call(function, arguments) => return self.call(*function, arguments),
            Expression::Text(_) => return Traced::derived(None, self.text(expression)),
            Expression::List(items) => Content::List(items.iter().map(|item| self.evaluate(item)).collect()),
            Expression::Map(entries) => Content::Map(
                entries.iter().filter_map(|(key, value)| Some((self.text(key)?, self.evaluate(value)))).collect(),
            ),
        };
        Traced { content, ..Traced::default() }
    }

    /// The expression as text. `None` unless every part of it is set.
    pub fn text(&self, expression: &Expression) -> Option<String> {
        if let Expression::Text(parts) = expression {
            return parts.iter().map(|part| self.text(part)).collect();
        }
        match self.evaluate(expression).scalar() {
            Value::String(text) => Some(truncated(text, MAX_TEXT_CHARS).into_owned()),
            value @ (Value::Number(_) | Value::Bool(_)) => Some(value.to_string()),
            _ => None,
        }
    }

    fn resolve(&self, reference: &FieldReference) -> PathPattern {
        match reference {
            FieldReference::FromRoot(path) => path.clone(),
            FieldReference::Relative(ups, path) => {
                (0..*ups).fold(self.path.clone(), |scope, _| scope.parent()).then(&path.0)
            }
        }
    }

    fn read(&self, reference: &FieldReference) -> Traced<'a> {
        let path = self.resolve(reference);
        let (path, value) = path.find(self.object, 1).pop().unwrap_or((path, &Value::Null));
        Traced::written(path.to_path(), value)
    }

    fn call(&self, function: Function, arguments: &[Expression]) -> Traced<'a> {
        let mut values = arguments.iter().map(|argument| self.evaluate(argument));
        let argument = |index: usize| arguments.get(index).map(|argument| self.evaluate(argument)).unwrap_or_default();
        match function {
            Function::FirstOf => {
                values.find(|value| value.is_set() && value.scalar() != "").unwrap_or_else(|| argument(0))
            }
            Function::If => {
                let condition = argument(0);
                let chosen = argument(if condition.holds() { 1 } else { 2 });
                // A map that an operator adds is written nowhere, so findings point at the condition.
                let is_added = condition.holds() && chosen.path.is_none() && matches!(chosen.content, Content::Map(_));
                if is_added { Traced { path: condition.path, is_derived: true, ..chosen } } else { chosen }
            }
            Function::In | Function::NotIn => {
                let subject = argument(0);
                let is_listed = values.skip(1).any(|listed| listed.scalar() == subject.scalar());
                let holds = subject.is_set() && is_listed == (function == Function::In);
                Traced::derived(subject.path, holds)
            }
            Function::Merge => values.fold(Traced::default(), Traced::merge),
            Function::ForEach => self.for_each(arguments),
            Function::Without => {
                let mut map = argument(0).opened();
                if let Content::Map(fields) = &mut map.content {
                    for pattern in values.skip(1) {
                        fields.retain(|key, _| !matches_pattern(pattern.scalar().text(), key));
                    }
                }
                map
            }
            Function::Cycle => match (argument(0).opened().content, argument(1).scalar().text().parse::<usize>()) {
                (Content::List(mut items), Ok(index)) if !items.is_empty() => items.swap_remove(index % items.len()),
                _ => Traced::default(),
            },
            Function::Sum => calculate(values, |a, b| a + b),
            Function::Product => calculate(values, |a, b| a * b),
            Function::Min => calculate(values, f64::min),
            Function::Max => calculate(values, f64::max),
            Function::JavaMebibytes => {
                let size = argument(0);
                Traced::derived(size.path.clone(), java_mebibytes(size.scalar().text()))
            }
            Function::HasKey => {
                let map = argument(0);
                let patterns: Vec<Traced> = values.skip(1).filter(Traced::is_set).collect();
                let is_listed =
                    |key: &&String| patterns.iter().any(|pattern| matches_pattern(pattern.scalar().text(), key));
                let key = map.scalar().entries().map(|(key, _)| key).find(is_listed);
                Traced::derived(map.path.as_ref().zip(key).map(|(path, key)| path.key(key)), key.is_some())
            }
            Function::Unset => {
                let field = argument(0);
                Traced::derived(field.path.clone(), !field.is_set())
            }
            Function::Guess if self.takes_guesses => argument(0),
            Function::Guess => Traced::default(),
        }
    }

    fn for_each(&self, arguments: &[Expression]) -> Traced<'a> {
        let [Expression::Field(reference), each] = arguments else { return Traced::default() };
        let list = self.read(reference);
        let Some(items) = list.scalar().as_array() else { return list };
        let path = self.resolve(reference);
        let of_item = |index| ObjectScope { path: path.then(&[Step::Index(index)]), ..self.clone() }.evaluate(each);
        Traced { content: Content::List((0..items.len()).map(of_item).collect()), ..list }
    }
}

/// Combines the operands that are set. The result is a quantity if an operand has a unit, and is otherwise rounded down.
/// An operand that is neither number nor quantity is the result. The path is that of the operand which decides, or else
/// of the first.
fn calculate<'a>(operands: impl Iterator<Item = Traced<'a>>, combine: fn(f64, f64) -> f64) -> Traced<'a> {
    let mut result = None;
    let mut has_unit = false;
    let mut set_path = None;
    let mut unset_path = None;
    for operand in operands {
        if !operand.is_set() {
            unset_path = unset_path.or(operand.path);
            continue;
        }
        // Annotations hold their numbers as text.
        let plain = operand.scalar().as_f64().or_else(|| operand.scalar().text().parse().ok());
        let of_quantity = || quantity::thousandths(operand.scalar()).map(|thousandths| thousandths as f64 / 1000.0);
        let Some(number) = plain.or_else(of_quantity) else { return operand };
        has_unit |= plain.is_none();
        let combined = result.map_or(number, |result| combine(result, number));
        let decides = combined == number && result != Some(number);
        set_path = if decides { operand.path.or(set_path) } else { set_path.or(operand.path) };
        result = Some(combined);
    }
    let value = |number: f64| if has_unit { Value::from(format!("{number:.3}")) } else { Value::from(number as i64) };
    Traced::derived(set_path.or(unset_path), result.map(value))
}

/// Reads a Java size such as `512m` or `2GB`, in powers of 1024. Spark takes a bare number for mebibytes.
fn java_mebibytes(size: &str) -> Option<i64> {
    let size = size.trim().to_lowercase();
    let (digits, unit) = size.split_at(size.find(|c: char| !c.is_ascii_digit()).unwrap_or(size.len()));
    let shift = match unit {
        "b" => 0,
        "k" | "kb" => 10,
        "" | "m" | "mb" => 20,
        "g" | "gb" => 30,
        "t" | "tb" => 40,
        _ => return None,
    };
    digits.parse::<i64>().ok()?.checked_mul(1 << shift).map(|bytes| bytes >> 20)
}
