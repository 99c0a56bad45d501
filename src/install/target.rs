//! One host in one scope: its files, and our entries in them.

use std::path::{Path, PathBuf};

use super::command::Writer;
use super::edit::{self, Editor, Entry, Fault, Found, Holder, Hook, TomlServer};
use super::program::Program;
use super::{own_file, plan};
use crate::environment::{APP, Environment};
use crate::error::{Error, Result};
use crate::host::Host;
use crate::host::setup::{
    Approvals, Form, Obstacle, Places, Roots, Scope, Servers, Shell, Site, Windows,
};
use crate::project::Project;

pub struct Target<'a> {
    pub host: &'static dyn Host,
    pub scope: Scope,
    pub places: Places,
    pub root: &'a Path,
    /// The main checkout.
    pub repository: PathBuf,
    pub env: &'a Environment,
}

#[derive(Clone, Copy)]
pub struct Parts {
    /// The hooks and the server, without the plugin.
    pub plain: bool,
    pub status_line: bool,
    pub approvals: bool,
    /// The servers of projects that have moved.
    pub left_behind: bool,
}

/// A settings file and what we put in it.
pub struct Document {
    pub path: PathBuf,
    pub editor: Editor,
}

impl<'a> Target<'a> {
    pub fn new(
        host: &'static dyn Host,
        scope: Scope,
        root: &'a Path,
        env: &'a Environment,
    ) -> Option<Self> {
        let checkout = Project::locate(root, env)
            .ok()
            .and_then(|project| project.main_checkout());
        let roots = Roots {
            worktree: root,
            repository: checkout.as_deref().unwrap_or(root),
        };
        let places = |scope| (host.setup().places)(scope, &roots, env);
        // In the home directory, the project's files are the user's.
        let same = |a: &Path, b: &Path| {
            a == b
                || dunce::canonicalize(a)
                    .is_ok_and(|a| dunce::canonicalize(b).is_ok_and(|b| a == b))
        };
        let own = places(scope)?;
        let is_home = env.home.as_ref().is_some_and(|home| same(home, root));
        let (scope, places) = match places(Scope::User) {
            Some(places) if scope == Scope::Project && is_home => (Scope::User, places),
            _ => (scope, own),
        };
        let repository = roots.repository.to_owned();
        Some(Self {
            host,
            scope,
            places,
            root,
            repository,
            env,
        })
    }

    pub fn obstacles(&self, hooks_file: &Path, is_plugin: bool) -> Vec<Obstacle> {
        let read = |file: &Path| {
            let text = plan::read_text(file).ok().flatten().unwrap_or_default();
            crate::text::without_bom(&text).to_owned()
        };
        (self.host.setup().obstacles)(&Site {
            scope: self.scope,
            is_plugin,
            hooks_file,
            roots: &Roots {
                worktree: self.root,
                repository: &self.repository,
            },
            env: self.env,
            read: &read,
        })
    }

    /// Each scope of a host once.
    pub fn all(
        host: &'static dyn Host,
        root: &'a Path,
        env: &'a Environment,
    ) -> impl Iterator<Item = Self> {
        Scope::ALL.iter().filter_map(move |&scope| {
            Self::new(host, scope, root, env).filter(|it| it.scope == scope)
        })
    }

    pub fn others(&self) -> impl Iterator<Item = Self> {
        Self::all(self.host, self.root, self.env).filter(|other| other.scope != self.scope)
    }

    /// Tells this install from all others that may share a file with it.
    pub fn id(&self) -> String {
        self.places.settings.to_string_lossy().into_owned()
    }

    pub fn shell(&self) -> Shell {
        match self.host.setup().windows {
            _ if !cfg!(windows) => Shell::Posix,
            Windows::GitBashOrExec => Shell::Posix,
            Windows::PowerShell | Windows::Field(_) => Shell::PowerShell,
        }
    }

    /// Whether the client starts the program itself, since it may have no shell that we know.
    fn takes_no_shell(&self) -> bool {
        cfg!(windows)
            && self.host.setup().windows == Windows::GitBashOrExec
            && self.scope != Scope::Project
    }

    pub fn writer<'p>(&'p self, program: &'p Program) -> Writer<'p> {
        Writer {
            program,
            shell: self.shell(),
            scope: self.scope,
            home: self.env.home.as_deref(),
        }
    }

    pub fn server_args(&self) -> String {
        format!("mcp --host {}", self.host.profile().name)
    }

    /// The hooks of the host's embedded file, as they stand there.
    pub fn template(&self) -> Vec<Found> {
        let setup = self.host.setup();
        edit::hooks_of(setup.form, setup.hooks, false)
            .expect("a test parses each embedded hooks file")
    }

    /// Those hooks, with commands that run `program` and pass `--scope scope`.
    pub fn hooks(&self, program: &Program, scope: &str) -> Entry {
        let setup = self.host.setup();
        let writer = self.writer(program);
        let flags = format!("--host {} --scope {scope}", self.host.profile().name);
        let text = match setup.form {
            Form::Grouped => return self.grouped_hooks(&writer, &flags),
            Form::Flat => own_file::flat(setup.hooks, &writer, &flags),
            Form::Module => own_file::module(setup.hooks, &writer),
        };
        Entry::File {
            form: setup.form,
            text,
        }
    }

    fn grouped_hooks(&self, writer: &Writer, flags: &str) -> Entry {
        let hook = |Found {
                        event,
                        matcher,
                        mut handler,
                        call,
                        ..
                    }| {
            let args = format!("hook {} {flags}", call.point);
            let line = |shell| Writer { shell, ..*writer }.line(&args);
            match self.host.setup().windows {
                Windows::Field(field) if self.scope == Scope::Project => {
                    handler["command"] = line(Shell::Posix).into();
                    handler[field] = line(Shell::PowerShell).into();
                }
                _ if self.takes_no_shell() => {
                    handler["command"] = writer.program.path.as_str().into();
                    handler["args"] = args.split(' ').collect();
                }
                _ => handler["command"] = line(writer.shell).into(),
            }
            Hook {
                event,
                point: call.point,
                matcher,
                handler,
            }
        };
        Entry::Hooks(self.template().into_iter().map(hook).collect())
    }

    pub fn has_status_line(&self) -> bool {
        self.places.status_line.is_some() || self.host.setup().screen.is_some()
    }

    /// The status line, and the file that it goes in.
    pub fn status_line(&self, program: &Program) -> Option<(&PathBuf, Entry)> {
        let args = match self.host.profile().name {
            name if name == crate::host::DEFAULT.profile().name => "statusline".to_owned(),
            name => format!("statusline --host {name}"),
        };
        let writer = self.writer(program);
        let command = if self.takes_no_shell() {
            writer.line_for_any_shell(&args)
        } else {
            writer.line(&args)
        };
        Some((
            self.places.status_line.as_ref()?,
            Entry::StatusLine { command },
        ))
    }

    /// The MCP server, and the file that it goes in.
    fn server(&self, program: &Program) -> Option<(&PathBuf, Entry)> {
        let launch = self.writer(program).launch(&self.server_args());
        match &self.places.servers {
            Servers::ByModule => None,
            Servers::Json { file, keys } => Some((
                file,
                Entry::Server {
                    keys: keys.clone(),
                    launch,
                },
            )),
            Servers::Toml { file, table, lists } => Some((
                file,
                Entry::TomlServer(TomlServer {
                    table,
                    launch,
                    lists,
                }),
            )),
        }
    }

    pub fn lacks_server(&self, program: &Program) -> bool {
        self.server(program).is_some_and(|(file, entry)| {
            let text = plan::read_text(file).ok().flatten().unwrap_or_default();
            self.editor(vec![]).holder(&entry, &text) == Ok(Holder::Nobody)
        })
    }

    /// A local server is listed under its project's path, and stays there when the project moves.
    /// These are the entries that it would have under each such path that is gone.
    fn servers_left_behind(&self, program: &Program) -> Vec<(&PathBuf, Entry)> {
        let Some((file, Entry::Server { keys, launch })) = self.server(program) else {
            return Vec::new();
        };
        let [projects, _, servers] = &keys[..] else {
            return Vec::new();
        };
        let text = plan::read_text(file).ok().flatten().unwrap_or_default();
        let listed = edit::get(&text, false, &[projects]).unwrap_or_default();
        let mut entries = Vec::new();
        for (root, own) in listed.as_object().into_iter().flatten() {
            if own[servers][APP].is_object() && !Path::new(root).exists() {
                let keys = vec![projects.clone(), root.clone(), servers.clone()];
                let launch = launch.clone();
                entries.push((file, Entry::Server { keys, launch }));
            }
        }
        entries
    }

    /// The settings files to edit, each with those of our entries that `parts` names.
    pub fn documents(&self, program: &Program, parts: Parts) -> Vec<Document> {
        let mut entries = Vec::new();
        if parts.plain {
            entries.push((
                &self.places.settings,
                self.hooks(program, self.scope.name()),
            ));
            entries.extend(self.server(program));
        }
        if parts.left_behind {
            entries.extend(self.servers_left_behind(program));
        }
        if parts.approvals
            && let Some(Approvals::Listed(keys, items)) = self.host.setup().approvals
        {
            entries.push((&self.places.settings, Entry::Listed { keys, items }));
        }
        if parts.status_line {
            entries.extend(self.status_line(program));
        }
        let mut documents: Vec<Document> = Vec::new();
        for (path, entry) in entries {
            match documents.iter_mut().find(|document| document.path == *path) {
                Some(document) => document.editor.entries.push(entry),
                None => documents.push(Document {
                    path: path.clone(),
                    editor: self.editor(vec![entry]),
                }),
            }
        }
        documents
    }

    fn editor(&self, entries: Vec<Entry>) -> Editor {
        Editor {
            entries,
            comments: self.host.setup().comments,
        }
    }

    /// Our hooks in a file on disk.
    pub fn hooks_in(&self, file: &Path) -> Result<Vec<Found>> {
        let text = plan::read_text(file)?.unwrap_or_default();
        let setup = self.host.setup();
        let mut hooks = edit::hooks_of(setup.form, &text, setup.comments)
            .map_err(|fault| refusal(file, &fault))?;
        if cfg!(windows)
            && let Windows::Field(field) = setup.windows
        {
            for hook in &mut hooks {
                if let Some(line) = hook.handler[field].as_str()
                    && let Some(call) = super::command::hook_call(line)
                {
                    hook.command = line.to_owned();
                    hook.call = call;
                }
            }
        }
        Ok(hooks)
    }

    pub fn has_plain_hooks(&self) -> bool {
        self.hooks_in(&self.places.settings)
            .is_ok_and(|hooks| !hooks.is_empty())
    }

    pub fn status_line_holder(&self, program: &Program) -> Holder {
        let holder = self.status_line(program).and_then(|(file, entry)| {
            self.editor(vec![])
                .holder(&entry, &plan::read_text(file).ok()??)
                .ok()
        });
        holder.unwrap_or(Holder::Nobody)
    }

    /// Names the setting that stops the host from running any hook here, if there is one.
    pub fn switched_off(&self) -> Option<String> {
        let setup = self.host.setup();
        let title = self.host.profile().title;
        let (keys, off) = setup.off_switch?;
        // The strongest scope that has the setting decides.
        let (file, value) = [Scope::Local, Scope::Project, Scope::User]
            .into_iter()
            .find_map(|scope| {
                let file = Self::new(self.host, scope, self.root, self.env)?
                    .places
                    .settings;
                let value = edit::get(&plan::read_text(&file).ok()??, setup.comments, keys)?;
                Some((file, value))
            })?;
        (value == off).then(|| {
            format!(
                "{} sets {} to {off}, so {title} runs no hook",
                file.display(),
                keys.join(".")
            )
        })
    }

    /// The flags of `install` whose hooks the client reads in any folder of the project.
    pub fn wider_flags(&self) -> &'static str {
        match Self::new(self.host, Scope::Local, self.root, self.env) {
            Some(_) => "An install with --local or --global",
            None => "An install with --global",
        }
    }

    pub fn plugin_folder(&self) -> PathBuf {
        self.places.skills.join(APP)
    }
}

pub fn refusal(file: &Path, fault: &Fault) -> Error {
    Error::invalid(
        format!("cannot edit {}, {fault}", file.display()),
        "Nothing was changed. Fix that line and try again.",
    )
}
