//! Loads one plugin and calls it.
#![allow(unsafe_code)]

use crate::abi;
use libloading::Library;
use std::error::Error;
use std::path::Path;

const ENTRY: &str = "kernlens_plugin_init";
const PORTING: &str = "It is a C++ plugin for Oclgrind, which exposes LLVM objects that kernlens does not have. To port \
    it, include kernlens_plugin.h, export `kernlens_plugin_init` in place of `initializePlugins`, and turn each \
    overridden method into a case of `on_event`; docs/plugins.md lists the event for each method.";

pub struct Loaded {
    plugin: abi::Plugin,
    _library: Library,
}

// SAFETY: the header tells plugins that calls come from any thread, but never at once.
unsafe impl Send for Loaded {}

impl Loaded {
    /// The error starts with the step that failed, as Oclgrind's does.
    pub fn new(path: &Path) -> Result<Self, String> {
        let refuse = |step: &str, cause: &str| {
            // An old plugin often fails to load at all, for want of Oclgrind's library.
            let is_old = path.is_file()
                && std::fs::read(path).is_ok_and(|bytes| memchr::memmem::find(&bytes, b"initializePlugins").is_some());
            format!("({step}): {cause}{}", if is_old { format!("\n{PORTING}") } else { String::new() })
        };
        let why = |error: libloading::Error| error.source().map_or(error.to_string(), ToString::to_string);
        // A bare name is otherwise looked for only among the system's libraries.
        let located = if path.is_file() { Path::new(".").join(path) } else { path.to_owned() };
        // SAFETY: the user has asked for this library's code to run.
        let library = unsafe { Library::new(&located) }.map_err(|error| refuse("dlopen", &why(error)))?;
        // SAFETY: the header gives the function this type, and has its result live until it is released.
        let plugin = unsafe {
            let init = library.get::<unsafe extern "C" fn(u32) -> *const abi::Plugin>(ENTRY);
            init.map_err(|error| refuse("dlsym", &why(error)))?(abi::VERSION).as_ref().copied()
        };
        match plugin {
            Some(plugin) if (1..=abi::VERSION).contains(&plugin.version) => Ok(Self { plugin, _library: library }),
            Some(abi::Plugin { version, .. }) => Err(format!(
                "({ENTRY}): `{}` needs version {version} of the interface, and this is version {}",
                path.display(),
                abi::VERSION
            )),
            None => Err(format!("({ENTRY}): `{}` declined to start", path.display())),
        }
    }

    pub fn events(&self) -> u32 {
        self.plugin.events
    }

    /// Every pointer in the event must be null or valid.
    pub fn send(&self, event: &abi::Event) {
        if let Some(on_event) = self.plugin.on_event.filter(|_| self.plugin.events & event.kind != 0) {
            // SAFETY: the library is loaded, and the plugin has not been released.
            unsafe { on_event(self.plugin.state, event) }
        }
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        if let Some(release) = self.plugin.release {
            // SAFETY: the library is still loaded, and gets no later call.
            unsafe { release(self.plugin.state) }
        }
    }
}
