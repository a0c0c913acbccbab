//! Ages and times.

use crate::model::Time;

pub fn duration(seconds: i64) -> String {
    match seconds.max(0) {
        seconds @ ..120 => format!("{seconds}s"),
        seconds @ ..7200 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

pub fn age(since: Option<Time>, now: Time) -> String {
    since.map_or_else(|| "n/a".to_owned(), |since| duration((now - since).num_seconds()))
}

pub fn timestamp(time: Time) -> String {
    time.format("%Y-%m-%d %H:%M:%S UTC").to_string()
}
