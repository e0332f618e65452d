//! Reading files, or merging regions, on all cores while one thread takes them in order.

use std::sync::mpsc::sync_channel;

/// More would only wait for the one that takes.
const MOST_THREADS: usize = 8;
/// Handing over single files would make the threads sleep and wake for each.
const BATCH: usize = 8;

/// Gives `take` each item with what `read` makes of it. Only items that are `is_small` are read
/// ahead, and only a few, so that the memory stays bounded.
pub(super) fn in_order<I: Sync, T: Send>(
    items: &[I],
    is_small: impl Fn(&I) -> bool + Sync,
    read: impl Fn(&I) -> T + Sync,
    mut take: impl FnMut(&I, T),
) {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let count = cores.min(MOST_THREADS).min(items.len() / BATCH);
    let (read, is_small) = (&read, &is_small);
    std::thread::scope(|threads| {
        let start = |first: usize| {
            let (sender, receiver) = sync_channel(1);
            let ahead =
                |batch: &[I]| Vec::from_iter(batch.iter().map(|it| is_small(it).then(|| read(it))));
            let mut batches = items.chunks(BATCH).skip(first).step_by(count).map(ahead);
            let work = move || batches.try_for_each(|batch| sender.send(batch)).is_ok();
            // The share of a thread that cannot be started is read here.
            std::thread::Builder::new().spawn_scoped(threads, work).ok().map(|_| receiver)
        };
        let readers = Vec::from_iter((0..count).filter(|_| count > 1).map(start));
        for (at, batch) in items.chunks(BATCH).enumerate() {
            let reader = readers.get(at % count.max(1)).and_then(Option::as_ref);
            let mut ready = reader.and_then(|it| it.recv().ok()).unwrap_or_default().into_iter();
            for item in batch {
                take(item, ready.next().flatten().unwrap_or_else(|| read(item)));
            }
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_item_comes_once_and_in_order_and_large_ones_are_read_by_the_taker() {
        let taker = std::thread::current().id();
        for length in [0, 1, 15, 16, 1001] {
            let (items, mut taken) = (Vec::from_iter(0..length), Vec::new());
            let read = |item: &u32| (*item, std::thread::current().id());
            in_order(
                &items,
                |item| item % 7 != 0,
                read,
                |item, (read, reader)| {
                    assert!(read == *item && (item % 7 != 0 || reader == taker));
                    taken.push(read);
                },
            );
            assert_eq!(taken, items);
        }
    }
}
