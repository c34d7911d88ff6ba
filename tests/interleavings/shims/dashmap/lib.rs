//! shuttle's `DashMap`, with the hasher parameter that it lacks.

use std::hash::{Hash, RandomState};
use std::marker::PhantomData;
use std::ops::Deref;

pub use shuttle_dashmap::Entry;

pub struct DashMap<K, V, S = RandomState>(shuttle_dashmap::DashMap<K, V>, PhantomData<S>);

impl<K: Eq + Hash + Clone, V, S> DashMap<K, V, S> {
    pub fn with_hasher_and_shard_amount(_hasher: S, _shards: usize) -> Self {
        Self(shuttle_dashmap::DashMap::new(), PhantomData)
    }
}

impl<K, V, S> Deref for DashMap<K, V, S> {
    type Target = shuttle_dashmap::DashMap<K, V>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}
