//! The error for a name that nothing knows.

use super::Registry;
use crate::component::Query;
use crate::event::name::{closest, split_list};
use crate::{Error, ErrorKind, Preset};

impl Registry {
    pub(super) fn unknown(&self, name: &str, only: Option<usize>) -> Error {
        let mut known = Vec::new();
        if only.is_none() {
            known.extend(Preset::all().iter().map(|preset| preset.name.to_owned()));
            let own = self.definitions().into_iter().flat_map(|file| &file.presets);
            known.extend(own.map(|preset| preset.name.clone()));
        }
        for (at, component) in self.components().enumerate() {
            // A slip of the finger is no reason to load a GPU library.
            if only.map_or(component.gpu_vendor().is_none(), |only| only == at) {
                // A component that cannot list has nothing to suggest.
                let _ = component.list(&Query::default(), &mut |event| known.push(event.name));
            }
        }
        let closest = closest(name, known.iter().map(String::as_str));
        let remedy = if split_list(name).len() > 1 {
            "give each event as a name of its own".to_owned()
        } else if closest.is_empty() {
            "counters-avail and counters-native-avail list the events".to_owned()
        } else {
            format!("did you mean {}?", closest.join(" or "))
        };
        Error::new(ErrorKind::UnknownEvent, format!("unknown event {name:?}")).with_remedy(remedy)
    }
}
