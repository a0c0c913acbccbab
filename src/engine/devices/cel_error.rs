//! The error of a function in a device selector.

use cel::ExecutionError;

pub fn wrong(expected: &str) -> ExecutionError {
    ExecutionError::function_error(expected, format!("expected a {expected}"))
}
