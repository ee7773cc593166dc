# Writes OUTPUT, a C++ file that holds every file under FOLDER. Run with `cmake -P`.
file(GLOB_RECURSE names RELATIVE ${FOLDER} ${FOLDER}/*)
set(arrays "")
set(rows "")
set(count 0)
foreach(name IN LISTS names)
    file(READ ${FOLDER}/${name} bytes HEX)
    string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${bytes}")
    string(APPEND arrays "constexpr char file${count}[] = {${bytes}0};\n")
    string(APPEND rows "    {\"${name}\", {file${count}, sizeof file${count} - 1}},\n")
    math(EXPR count "${count} + 1")
endforeach()
file(WRITE ${OUTPUT} "#include \"gpu/embedded_shaders.h\"
namespace tessera {
${arrays}constexpr ShaderFile files[${count} + 1] = {
${rows}};
std::span<const ShaderFile> embedded_shaders() { return {files, ${count}}; }
}
")
