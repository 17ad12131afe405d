# An MCP server that keeps its records in the folder $1. Like Python's mcp 1.9, it dies of `server/discover`.
folder=$1
echo $$ >>"$folder/starts"
[ -e "$folder/broken" ] && exit 1
env >"$folder/env"
answer() { printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$1"; }
while read -r line; do
    id=${line#*\"id\":}
    id=${id%%,*}
    case $line in
    *'"server/discover"'*) exit 1 ;;
    *'"initialize"'*) answer '{"protocolVersion":"2024-11-05","capabilities":{},"serverInfo":{"name":"s","version":"1"}}' ;;
    *'"tools/list"'*) answer '{"tools":[{"name":"write","inputSchema":{"type":"object"}}]}' ;;
    *'"ping"'*) answer '{}' ;;
    *'"tools/call"'*)
        number=${line#*\"number\":}
        echo "${number%%[!0-9]*}" >>"$folder/writes"
        case $line in
        *'"die"'*) exit 1 ;;
        *'"ignore"'*) continue ;;
        *'"hang"'*) while read -r line; do :; done; exit ;;
        *'"linger"'*) sleep 1000 & echo $! >"$folder/lingering" ;;
        esac
        answer '{"content":[]}'
        ;;
    esac
done
