//! Lists, sets, `cel.bind` and loops with two variables in device selectors.

use std::cmp::Ordering;
use std::sync::Arc;

use cel::common::ast::{CallExpr, ComprehensionExpr, Expr, ListExpr, LiteralValue, operators};
use cel::extractors::This;
use cel::parser::{Macro, MacroExprHelper};
use cel::{Context, DeclarationError, IdedExpr, ResolveResult, Value};

use super::cel_error::wrong;

type List = Arc<Vec<Value>>;

// No expression can spell these names.
const PAIRS_FUNCTION: &str = "@pairs";
const PAIR: &str = "@pair";
const RESULT: &str = "@result";

pub fn add_functions(root: &mut Context<'_, '_>) -> Result<(), DeclarationError> {
    let covers = |own: &List, other: &List| other.iter().all(|item| own.contains(item));
    root.add_function("sets.contains", move |own: List, other: List| covers(&own, &other))?;
    root.add_function("sets.equivalent", move |own: List, other: List| covers(&own, &other) && covers(&other, &own))?;
    root.add_function("sets.intersects", |own: List, other: List| other.iter().any(|item| own.contains(item)))?;
    root.add_function("isSorted", |This(own): This<List>| own.is_sorted())?;
    root.add_function("sum", |This(own): This<List>| -> ResolveResult {
        let Some((first, rest)) = own.split_first() else { return Ok(Value::Int(0)) };
        rest.iter().try_fold(first.clone(), |sum, item| sum + item.clone())
    })?;
    root.add_function("min", |This(own): This<List>| extreme(&own, Ordering::Less))?;
    root.add_function("max", |This(own): This<List>| extreme(&own, Ordering::Greater))?;
    root.add_function(PAIRS_FUNCTION, |range: Value| -> ResolveResult {
        let pairs: Vec<Vec<Value>> = match range {
            Value::List(items) => {
                (0..).zip(items.iter()).map(|(index, item)| vec![Value::Int(index), item.clone()]).collect()
            }
            Value::Map(entries) => entries.map.iter().map(|(key, value)| vec![key.into(), value.clone()]).collect(),
            _ => return Err(wrong("list or map")),
        };
        Ok(pairs.into())
    })
}

fn extreme(items: &[Value], side: Ordering) -> ResolveResult {
    let (first, rest) = items.split_first().ok_or_else(|| wrong("list with items"))?;
    let best =
        rest.iter().try_fold(first, |best, item| Some(if item.partial_cmp(best)? == side { item } else { best }));
    best.cloned().ok_or_else(|| wrong("list of like items"))
}

#[derive(Clone, Copy)]
enum Loop {
    All,
    Exists,
    ExistsOne,
    TransformList,
}

pub fn macros() -> Vec<Macro> {
    let bind = Macro::receiver("bind", 3, |helper, target, args| {
        let is_cel = matches!(target.as_ref().map(|target| &target.expr), Some(Expr::Ident(name)) if name == "cel");
        let (true, [IdedExpr { expr: Expr::Ident(name), .. }, value, body]) = (is_cel, &args[..]) else {
            return Ok(None);
        };
        Ok(Some(Builder(helper).bind(name, value.clone(), body.clone())))
    });
    let loops = [
        ("all", 3, Loop::All),
        ("exists", 3, Loop::Exists),
        ("existsOne", 3, Loop::ExistsOne),
        ("exists_one", 3, Loop::ExistsOne),
        ("transformList", 3, Loop::TransformList),
        ("transformList", 4, Loop::TransformList),
    ];
    let loops = loops.map(|(name, arguments, sort)| {
        Macro::receiver(name, arguments, move |helper, target, args| {
            Ok(target.clone().and_then(|range| Builder(helper).over_pairs(sort, range, args)))
        })
    });
    [bind].into_iter().chain(loops).collect()
}

struct Builder<'h, 'p>(&'h mut MacroExprHelper<'p>);

impl Builder<'_, '_> {
    fn name(&mut self, name: &str) -> IdedExpr {
        self.0.next_expr(Expr::Ident(name.to_owned()))
    }

    fn flag(&mut self, value: bool) -> IdedExpr {
        self.0.next_expr(Expr::Literal(LiteralValue::Boolean(value.into())))
    }

    fn number(&mut self, value: i64) -> IdedExpr {
        self.0.next_expr(Expr::Literal(LiteralValue::Int(value.into())))
    }

    fn list(&mut self, elements: Vec<IdedExpr>) -> IdedExpr {
        self.0.next_expr(Expr::List(ListExpr { elements, ..ListExpr::default() }))
    }

    fn call(&mut self, function: &str, args: impl Into<Vec<IdedExpr>>) -> IdedExpr {
        self.0.next_expr(Expr::Call(CallExpr { func_name: function.to_owned(), target: None, args: args.into() }))
    }

    /// A loop over nothing, whose accumulator holds the value.
    fn bind(&mut self, name: &str, value: IdedExpr, body: IdedExpr) -> IdedExpr {
        let comprehension = ComprehensionExpr {
            iter_range: self.list(Vec::new()),
            iter_var: "@unused".to_owned(),
            iter_var2: None,
            accu_var: name.to_owned(),
            accu_init: value,
            loop_cond: self.flag(false),
            loop_step: self.name(name),
            result: body,
        };
        self.0.next_expr(Expr::Comprehension(Box::new(comprehension)))
    }

    /// The library's loops have one variable, so this one runs over pairs and binds the two names to their halves.
    fn over_pairs(&mut self, sort: Loop, range: IdedExpr, args: &[IdedExpr]) -> Option<IdedExpr> {
        let [key, value, filter @ .., body] = args else { return None };
        let (Expr::Ident(key), Expr::Ident(value)) = (&key.expr, &value.expr) else { return None };
        let (so_far, body) = (self.name(RESULT), body.clone());
        let (accu_init, mut step) = match sort {
            Loop::All => (self.flag(true), self.call(operators::LOGICAL_AND, [so_far.clone(), body])),
            Loop::Exists => (self.flag(false), self.call(operators::LOGICAL_OR, [so_far.clone(), body])),
            Loop::ExistsOne => {
                let one = self.number(1);
                let more = self.call(operators::ADD, [so_far.clone(), one]);
                (self.number(0), self.call(operators::CONDITIONAL, [body, more, so_far.clone()]))
            }
            Loop::TransformList => {
                let item = self.list(vec![body]);
                (self.list(Vec::new()), self.call(operators::ADD, [so_far.clone(), item]))
            }
        };
        if let [filter] = filter {
            step = self.call(operators::CONDITIONAL, [filter.clone(), step, so_far.clone()]);
        }
        for (name, position) in [(key, 0), (value, 1)] {
            let operands = [self.name(PAIR), self.number(position)];
            let half = self.call(operators::INDEX, operands);
            step = self.bind(name, half, step);
        }
        let one = self.number(1);
        let comprehension = ComprehensionExpr {
            iter_range: self.call(PAIRS_FUNCTION, [range]),
            iter_var: PAIR.to_owned(),
            iter_var2: None,
            accu_var: RESULT.to_owned(),
            accu_init,
            loop_cond: self.flag(true),
            loop_step: step,
            result: if matches!(sort, Loop::ExistsOne) { self.call(operators::EQUALS, [so_far, one]) } else { so_far },
        };
        Some(self.0.next_expr(Expr::Comprehension(Box::new(comprehension))))
    }
}
