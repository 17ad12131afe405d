//! Keeps each tool's vector, by the text that it was made from.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;

use super::embedder::{EmbedError, Embedder, Vector};

/// Services limit the texts in one request, and a failure loses only its own batch.
const BATCH: usize = 32;

#[derive(Default)]
pub(super) struct Cache {
    entries: Mutex<HashMap<String, Entry>>,
    searches: AtomicU64,
    /// Held while tools are embedded, so that two searches never embed the same one.
    filling: Arc<tokio::sync::Mutex<()>>,
}

struct Entry {
    vector: Vector,
    /// The number of the latest search that used it.
    last_search: u64,
}

impl Cache {
    /// A vector of `length` numbers for each text. Those that are not kept are embedded.
    pub(super) async fn vectors(
        self: &Arc<Self>,
        texts: Vec<String>,
        length: usize,
        embedder: &Embedder,
        capacity: usize,
    ) -> Result<Vec<Vector>, EmbedError> {
        let search = self.searches.fetch_add(1, Ordering::Relaxed);
        if let Some(vectors) = self.kept(&texts, length, search).into_iter().collect() {
            return Ok(vectors);
        }
        let filling = Arc::clone(&self.filling).lock_owned().await;
        let (cache, embedder) = (Arc::clone(self), embedder.clone());
        // A task outlives a search that is dropped or stops waiting, so no vector is paid for twice.
        let task = tokio::spawn(async move {
            let vectors = cache.fill(&texts, length, search, &embedder).await;
            cache.evict(capacity);
            drop(filling);
            vectors
        });
        task.await.map_err(EmbedError::Stopped)?
    }

    /// A kept vector of another length came from another model, and counts as missing.
    fn kept(&self, texts: &[String], length: usize, search: u64) -> Vec<Option<Vector>> {
        let mut entries = self.entries();
        let find = |text: &String| {
            let entry = entries.get_mut(text).filter(|entry| entry.vector.len() == length)?;
            entry.last_search = entry.last_search.max(search);
            Some(Arc::clone(&entry.vector))
        };
        texts.iter().map(find).collect()
    }

    async fn fill(
        &self,
        texts: &[String],
        length: usize,
        search: u64,
        embedder: &Embedder,
    ) -> Result<Vec<Vector>, EmbedError> {
        let mut vectors = self.kept(texts, length, search);
        let missing: Vec<usize> = (0..texts.len()).filter(|at| vectors[*at].is_none()).collect();
        for batch in missing.chunks(BATCH) {
            let batch_texts = batch.iter().map(|at| texts[*at].clone()).collect();
            let embedded = embedder.in_time(embedder.embed(batch_texts)).await?;
            if let Some(odd) = embedded.iter().find(|vector| vector.len() != length) {
                return Err(EmbedError::Length { question: length, tool: odd.len() });
            }
            let mut entries = self.entries();
            for (at, vector) in batch.iter().zip(embedded) {
                vectors[*at] = Some(Arc::clone(&vector));
                entries.insert(texts[*at].clone(), Entry { vector, last_search: search });
            }
        }
        Ok(vectors.into_iter().flatten().collect())
    }

    /// Keeps or drops a search's tools together, or a view larger than `capacity` would be embedded every time.
    fn evict(&self, capacity: usize) {
        let mut entries = self.entries();
        if entries.len() <= capacity {
            return;
        }
        let mut searches: Vec<u64> = entries.values().map(|entry| entry.last_search).collect();
        searches.sort_unstable();
        let oldest_kept = searches[searches.len() - capacity.max(1)];
        entries.retain(|_, entry| entry.last_search >= oldest_kept);
    }

    fn entries(&self) -> MutexGuard<'_, HashMap<String, Entry>> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
