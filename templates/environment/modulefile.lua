{% macro text(words) %}"{{ words | replace("\\", "\\\\") | replace('"', '\\"') }}"{% endmacro %}
-- Lmod prefers this to the Tcl file beside it, which it cannot read from a path that has a space.
whatis({{ text(summary) }})
conflict("{{ name }}")

local root = capture("readlink -f -- '" .. myFileName():gsub("'", "'\\''") .. "'")
for _ = 1, {{ depth }} do
    root = root:gsub("/[^/]*$", "")
end

local function put_first(variable, folder)
    if isDir(root .. "/" .. folder) then
        prepend_path(variable, root .. "/" .. folder)
    end
end

prepend_path("PATH", root .. "/bin")
prepend_path("CMAKE_PREFIX_PATH", root)
prepend_path("CPATH", root .. "/include")
put_first("PKG_CONFIG_PATH", "share/pkgconfig")
for _, lib in ipairs({"lib64", "lib"}) do
    put_first("PKG_CONFIG_PATH", lib .. "/pkgconfig")
    put_first("LIBRARY_PATH", lib)
    put_first("LD_LIBRARY_PATH", lib)
end
local sites = "cd '" .. root:gsub("'", "'\\''") .. "' && echo lib/python3*/*-packages lib64/python3*/*-packages"
for folder in capture(sites):gmatch("%S+") do
    -- An interpreter in the prefix finds its own modules, which are not for another.
    if not isFile(root .. "/" .. folder .. "/../os.py") then
        put_first("PYTHONPATH", folder)
    end
end
put_first("PYTHONPATH", "lib/python")
for _, folder in ipairs({"man", "share/man"}) do
    if isDir(root .. "/" .. folder) then
        -- An empty entry stands for the system's pages. It stays, since other modules may count on it.
        if mode() == "load" and (os.getenv("MANPATH") or "") == "" then
            append_path("MANPATH", ":")
        end
        put_first("MANPATH", folder)
    end
end

-- The targets that other modules chose stay ahead of the shared folders.
for _, variable in ipairs(mode() == "load" and {"PATH", "LD_LIBRARY_PATH"} or {}) do
    local chosen = {}
    for folder in (os.getenv(variable) or ""):gmatch("[^:]+") do
        if folder:find(root .. "/targets/", 1, true) == 1 then
            table.insert(chosen, 1, folder)
        end
    end
    for _, folder in ipairs(chosen) do
        remove_path(variable, folder)
        prepend_path(variable, folder)
    end
end
{% if gfx %}
put_first("PATH", "targets/{{ gfx }}/bin")
put_first("LD_LIBRARY_PATH", "targets/{{ gfx }}/lib64")
put_first("LD_LIBRARY_PATH", "targets/{{ gfx }}/lib")
{% endif %}
{% for variable, pieces in variables | items %}
setenv("{{ variable }}", {% for piece in pieces %}{{ "" if loop.first else " .. root .. " }}{{ text(piece) }}{% endfor %})
{% endfor %}
