//! A Dockerfile that builds a stack from the same packages, and needs nothing of cusweep's.

use anyhow::{Context, Result, bail, ensure};
use cusweep_matrix::{Component, Framework, Package, PackageSource, PlannedStack, Stack, text::shell_word};

use crate::{Environment, Role, Store};

const ROOT: &str = "/opt/stack";
const WITH_PIP: &str = "python:3.12-slim";
const WITH_CONDA: &str = "condaforge/miniforge3";
const CREATE: &str = "${CONDA} create --yes --quiet --override-channels -c conda-forge --prefix";

impl Store {
    /// `packages` are those that a run chose for `stack`.
    pub fn dockerfile(&self, stack: &PlannedStack, packages: &[Package]) -> Result<String> {
        if let Some(reason) = &stack.skipped {
            bail!("it cannot exist: {reason}");
        }
        ensure!(stack.stack.env().is_none(), "it is your own environment. Install it as you always do");
        ensure!(
            stack.cases().any(|case| case.needs != Component::Nvcc),
            "it has only nvcc's cases, and a Dockerfile holds a stack's libraries. Start from a `devel` image of nvidia/cuda"
        );
        let mut parts = vec![comment(&format!("The stack {}, as cusweep tried it.", stack.id))];
        if stack.driver.is_some() {
            parts[0] +=
                &comment("Its unpacked driver was only a version check. A container gets the host's.");
        }
        if let Stack::Image { image } = &stack.stack {
            ensure!(!image.ends_with(".sif"), "it is an Apptainer image already. Copy that file");
            return Ok(format!("{}FROM {}\n", parts[0], operand(image)?));
        }
        let (wheels, conda): (Vec<_>, Vec<_>) =
            libraries(packages).partition(|it| it.source == PackageSource::Wheel);
        let framework = stack.stack.framework();
        parts.push(if framework.is_some() || !conda.is_empty() {
            format!("# Any base with pip and a conda client will do.\nARG BASE={WITH_CONDA}\nFROM ${{BASE}}\nARG CONDA=conda\n")
        } else {
            format!("# Any base with pip will do.\nARG BASE={WITH_PIP}\nFROM ${{BASE}}\n")
        });

        let mut roots = Vec::new();
        if !conda.is_empty() {
            let spec = |it: &&Package| {
                format!("{}={}={}", it.name, it.version, it.build.as_deref().unwrap_or_default())
            };
            parts.push(run(&format!("{CREATE} {ROOT}/conda --copy --no-deps"), conda.iter().map(spec))?);
            roots.push(format!("{ROOT}/conda"));
        }
        if !wheels.is_empty() {
            let install = "python3 -m pip install --no-cache-dir --no-deps --only-binary=:all: --target";
            let post = |it: &Package| it.build.as_ref().map(|post| format!(".{post}")).unwrap_or_default();
            let specs = wheels.iter().map(|it| format!("{}=={}{}", it.name, it.version, post(it)));
            parts.push(run(&format!("{install} {ROOT}/wheels"), specs)?);
            roots.push(format!("{ROOT}/wheels"));
        }
        if let Some(Stack::Dir { dirs }) = stack.stack.base() {
            for (dir, number) in dirs.iter().zip(1..) {
                let hint = context_hint(&format!("dir{number}={dir}"));
                parts.push(format!("{hint}COPY --from=dir{number} . {ROOT}/dir{number}\n"));
                roots.push(format!("{ROOT}/dir{number}"));
            }
        }
        match framework {
            Some(framework) => parts.push(self.framework_steps(framework, packages)?),
            None => ensure!(
                !roots.is_empty(),
                "the run chose no package for it. Mend its errors, and sweep again"
            ),
        }
        if !roots.is_empty() {
            parts.push(links(&roots, framework.is_some()));
        }
        parts.push("ENV NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility\n".into());
        Ok(parts.join("\n"))
    }

    fn framework_steps(&self, framework: &Framework, packages: &[Package]) -> Result<String> {
        let package = packages.iter().find(|package| package.name == framework.package());
        let package = package.context("the run did not install its framework here")?;
        let (environment, copy, spec) = match framework.wheel() {
            Some(wheel) => {
                let file = wheel.path.file_name().unwrap_or_default().to_string_lossy();
                let folder = wheel.path.parent().unwrap_or(&wheel.path).display();
                let hint = context_hint(&format!("wheel={folder}"));
                let copy = format!("{hint}COPY --from=wheel {} {ROOT}/\n", operand(&file)?);
                (
                    Environment::new(framework, wheel.version.clone(), wheel.python.clone()),
                    copy,
                    format!("{ROOT}/{file}"),
                )
            }
            None => {
                let found = Environment::of_package(framework, package)
                    .context("its framework's entry is damaged")?;
                let spec = format!("{}=={}", package.name, found.version);
                (found, String::new(), spec)
            }
        };
        // The cache knows what came with the framework. Without it, pip chooses anew.
        let constraints =
            self.fingerprint(package).map_or_else(|| environment.limits(), |it| it.constraints());
        let python = run(
            &format!("{CREATE} {ROOT}/python"),
            [format!("python={}", environment.python), "pip".into()],
        )?;
        let pins =
            format!("RUN printf '%s\\n' ''{} > {ROOT}/constraints.txt\n", continued(constraints.lines())?);
        let pip = format!(
            "{ROOT}/python/bin/python -m pip install --no-cache-dir --prefer-binary -c {ROOT}/constraints.txt"
        );
        Ok(format!("{python}{pins}{copy}{}ENV PATH={ROOT}/python/bin:${{PATH}}\n", run(&pip, [spec])?))
    }
}

/// Without what only judged the stack: a driver, a later toolkit's assembler and a check's Python.
fn libraries(packages: &[Package]) -> impl Iterator<Item = &Package> {
    let cuda = packages.iter().find(|it| Role::of(it) == Role::Cuda).map(|it| it.version.truncated(2));
    packages.iter().filter(move |package| match Role::of(package) {
        Role::Driver | Role::Toolchain => false,
        Role::Assembler => cuda.as_ref().is_some_and(|cuda| cuda.covers(&package.version)),
        _ => package.name != "python" && !Framework::is_named(&package.name),
    })
}

/// As in a sweep, the library path is one folder of links, and the first file of a name wins.
fn links(roots: &[String], has_python: bool) -> String {
    let support = if has_python { format!(" {ROOT}/python/lib/libgomp.so.1") } else { String::new() };
    format!(
        r#"RUN mkdir {ROOT}/lib && cd {ROOT}/lib \
    && find {}{support} \( -name stubs -o -name compat -o -name envs -o -name pkgs \) -prune \
        -o \( -name 'libcu*.so*' -o -name 'libnv*.so*' -o -name 'libnccl.so*' -o -name libgomp.so.1 \) \
        ! -name 'libcuda.so*' ! -name 'libnvidia-*' -print \
    | while read -r file; do \
        name="${{file##*/}}"; \
        for link in "$name" "${{name%%.so*}}.so"; do [ -e "$link" ] || ln -sf "$file" "$link"; done; \
    done
ENV LD_LIBRARY_PATH={ROOT}/lib
"#,
        roots.join(" ")
    )
}

fn run(command: &str, arguments: impl IntoIterator<Item = String>) -> Result<String> {
    Ok(format!("RUN {command}{}\n", continued(arguments)?))
}

/// Each argument in quotes, on a line of its own.
fn continued(arguments: impl IntoIterator<Item: AsRef<str>>) -> Result<String> {
    arguments.into_iter().map(|argument| Ok(format!(" \\\n    '{}'", word(argument.as_ref())?))).collect()
}

/// The run may be someone else's, and its text is about to be run by a shell and a package client.
fn word(text: &str) -> Result<&str> {
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "._-+=<![]/:@".contains(c));
    let is_name = !text.starts_with('-') && !text.contains("://") && !text.contains("::");
    ensure!(is_plain && is_name, "`{}` in its run.json is not a name or a version", text.escape_debug());
    Ok(text)
}

/// For `FROM` and `COPY`, which take no quotes. To them `<<` begins a here-document, and `[` a pattern.
fn operand(text: &str) -> Result<&str> {
    let is_plain = !text.is_empty() && !text.contains(['<', '[']);
    ensure!(is_plain, "`{}` in its run.json is not the name of an image or a file", text.escape_debug());
    word(text)
}

/// A comment of one line, whose option can be pasted into a shell whatever the folder's name.
fn context_hint(context: &str) -> String {
    let escape = |byte: u8| match byte {
        b'\'' | b'\\' | b'!' => format!("\\x{byte:02x}"),
        _ => byte.escape_ascii().to_string(),
    };
    let word = match context.contains(char::is_control) {
        true => format!("$'{}'", context.bytes().map(escape).collect::<String>()),
        false => shell_word(context),
    };
    comment(&format!("Build with --build-context {word}"))
}

fn comment(text: &str) -> String {
    format!("# {}\n", text.replace(char::is_control, " "))
}
