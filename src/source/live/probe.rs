//! Asking the server how far a kind has got, at the cost of a list with nothing in it.

use std::time::Duration;

use super::connection::Connection;
use super::error::Fault;
use super::list::Cursor;
use super::query::{Age, Query};
use super::reply::ListReader;
use crate::model::{Kind, Text};

const TIME_LIMIT: Duration = Duration::from_secs(8);

impl Connection {
    /// Whether the server has changes that a watch up to `cursor` has not brought.
    pub async fn is_ahead_of(&self, cursor: &Cursor) -> Result<bool, Fault> {
        let version = self.version(&cursor.query, &Age::Any).await?;
        Ok(is_older(&cursor.version, &version))
    }

    /// Whether even its storage has yet to reach `cursor`, as after etcd was restored from a backup.
    pub async fn has_gone_back_from(&self, cursor: &Cursor) -> Result<bool, Fault> {
        let version = self.version(&cursor.query, &Age::Latest).await?;
        Ok(is_older(&version, &cursor.version))
    }

    /// Whoever may read any pods may read these, so a failure here is not that of one kind or one right.
    pub async fn serves_pods(&self) -> Result<(), Fault> {
        self.version(&Query::of(Kind::Pod), &Age::Any).await.map(drop)
    }

    async fn version(&self, query: &Query, age: &Age) -> Result<Text, Fault> {
        let probe = query.probe(&self.home_namespace()).aged(age);
        let reply = self.list_within(&probe, TIME_LIMIT).await?;
        Ok(ListReader::meta(reply).await?.resource_version)
    }
}

/// Every API server's versions are numbers that grow. Of any others nothing can be told.
fn is_older(one: &str, other: &str) -> bool {
    matches!((one.parse::<u128>(), other.parse::<u128>()), (Ok(one), Ok(other)) if one < other)
}
