//! The layout of the store.
//!
//! `<command>/<part>/<n>` holds the `n`th segment, and the last one is written again as it grows.
//! `<command>/<part>/manifest` is written after the segments that it names, so a reader needs no
//! listing, and never takes what is still on its way for a gap.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt};
use jobs::BoxError;
use object_store::aws::AmazonS3Builder;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt, RetryConfig};
use serde::{Deserialize, Serialize};

use crate::protocol::{Part, Report};

pub(super) const SEGMENT_BYTES: u64 = 256 * 1024;
/// How many segments travel at once.
pub(super) const BATCH: usize = 8;
/// How long a job that has ended waits for a store that moves nothing.
pub(super) const PATIENCE: Duration = Duration::from_secs(8);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Manifest {
    /// The output up to here is stored, but for the gap.
    pub(super) end: u64,
    /// What the cap has dropped.
    pub(super) gap: Range<u64>,
    pub(super) progress: String,
    /// It comes with the last of the output.
    pub(super) report: Option<Report>,
}

/// A place in an object store.
#[derive(Clone)]
pub(crate) struct Store {
    pub(super) objects: Arc<dyn ObjectStore>,
    pub(super) root: Path,
}

impl Store {
    pub(crate) fn open(place: &str) -> Result<Self, BoxError> {
        if let Some(rest) = place.strip_prefix("s3://") {
            let (bucket, prefix) = rest.split_once('/').unwrap_or((rest, ""));
            // Readers and writers try again by themselves, and say meanwhile what is wrong.
            let retry = RetryConfig { max_retries: 2, ..Default::default() };
            let s3 = AmazonS3Builder::from_env().with_bucket_name(bucket).with_retry(retry);
            return Ok(Self { objects: Arc::new(s3.build()?), root: Path::parse(prefix)? });
        }
        if place.contains("://") {
            return Err("give a folder, or s3://bucket/prefix".into());
        }
        std::fs::create_dir_all(place)?;
        let folder = LocalFileSystem::new_with_prefix(place)?.with_automatic_cleanup(true);
        Ok(Self { objects: Arc::new(folder), root: Path::ROOT })
    }

    /// The place of one command.
    pub(crate) fn of(&self, command_id: &str) -> Self {
        Self { objects: Arc::clone(&self.objects), root: self.path(command_id) }
    }

    pub(crate) fn part(&self, part: Part) -> Self {
        self.of(match part {
            Part::Shell => "shell",
            Part::Leftovers => "leftovers",
        })
    }

    /// Writes a command's first manifest, by which a worker knows that it shares this store.
    pub(crate) async fn announce(&self, progress: String) -> Result<(), BoxError> {
        self.part(Part::Shell).publish(&Manifest { progress, ..Default::default() }).await
    }

    pub(crate) async fn is_announced(&self) -> Result<bool, BoxError> {
        Ok(self.part(Part::Shell).manifest().await?.is_some())
    }

    /// Leaves a mark, which lasts until the store is next cleared.
    pub(crate) async fn mark(&self) -> object_store::Result<()> {
        self.objects.put(&self.path("mark"), "".into()).await.map(drop)
    }

    pub(crate) async fn is_marked(&self) -> object_store::Result<bool> {
        Ok(unless_missing(self.objects.head(&self.path("mark")).await)?.is_some())
    }

    /// Deletes all that is here. The other side may be doing the same.
    pub(crate) async fn clear(&self) {
        let paths = self.objects.list(Some(&self.root)).map_ok(|object| object.location);
        let mut deletions = self.objects.delete_stream(paths.boxed());
        while let Some(deletion) = deletions.next().await {
            if let Err(error) = unless_missing(deletion) {
                tracing::warn!(%error, "output is left in the store");
            }
        }
    }

    pub(super) fn path(&self, name: impl ToString) -> Path {
        self.root.clone().join(name.to_string())
    }

    pub(super) async fn publish(&self, manifest: &Manifest) -> Result<(), BoxError> {
        self.objects.put(&self.path("manifest"), serde_json::to_vec(manifest)?.into()).await?;
        Ok(())
    }

    pub(super) async fn manifest(&self) -> Result<Option<Manifest>, BoxError> {
        let Some(found) = unless_missing(self.objects.get(&self.path("manifest")).await)? else {
            return Ok(None);
        };
        Ok(Some(serde_json::from_slice(&found.bytes().await?)?))
    }
}

pub(super) fn unless_missing<T>(
    result: object_store::Result<T>,
) -> object_store::Result<Option<T>> {
    match result {
        Err(object_store::Error::NotFound { .. }) => Ok(None),
        result => result.map(Some),
    }
}
