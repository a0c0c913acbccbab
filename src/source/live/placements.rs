//! The scheduler's events on where it has put pods. They are too many to watch, so they are read once where pods wait.

use std::collections::BTreeSet;

use futures_util::{StreamExt, stream};

use super::error::Fault;
use super::list::{Reader, Skipped};
use super::query::Query;
use crate::model::{Kind, Text};

const MAX_PAGES: usize = 3;

impl Reader<'_> {
    /// They only add to what is known of the past, so a failure is passed over.
    pub async fn fetch_placements(&self, namespaces: &BTreeSet<Text>) {
        let fetch = async |namespace| drop(self.list_placements(namespace).await);
        stream::iter(namespaces).for_each_concurrent(None, fetch).await;
    }

    async fn list_placements(&self, namespace: &Text) -> Result<(), Fault> {
        let first = Query::placements().within(namespace);
        let mut query = first.clone();
        for _ in 0..MAX_PAGES {
            let reply = self.connection.list(&query).await?;
            let meta = self.read_page(Kind::Event, reply, &mut Skipped::default()).await?;
            if meta.next_page.is_empty() {
                break;
            }
            query = first.clone().with("continue", &meta.next_page);
        }
        Ok(())
    }
}
