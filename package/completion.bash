# bash completion for calltrail. It asks the tool for its commands and options.
# shellcheck shell=bash

# Prints each option of a command: long name, letter or "-", and the name of a required value.
_calltrail_options() {
	"$1" "$2" --help 2>/dev/null |
		sed -n -E 's/^      --/  --, --/; s/^  -(.), (--[A-Za-z0-9-]+)(=([^ ]+))?.*/\2 -\1 \4/p'
}

_calltrail_reply() {
	local candidate
	while IFS= read -r candidate; do
		COMPREPLY+=("$candidate")
	done < <(compgen "$@" -- "$current")
}

_calltrail_value() {
	case $1 in
	DIR | FILE*)
		compopt -o filenames 2>/dev/null
		if [ "$1" = DIR ]; then _calltrail_reply -d; else _calltrail_reply -f; fi
		;;
	*\|*) _calltrail_reply -W "${1//|/ }" ;;
	esac
}

_calltrail() {
	local tool=${1/#\~/$HOME} current=$2 commands command options value word i

	COMPREPLY=()
	commands=$("$tool" --usage 2>/dev/null | awk '/^  [a-z]/ { print $1 }')
	options=$(_calltrail_options "$tool" live) # the default command

	# bash splits --name=value into three words.
	for ((i = 1; i < COMP_CWORD; i++)); do
		word=${COMP_WORDS[i]}
		if [ "$word" = = ]; then
			value=${value:-ANY}
		elif [ -n "$value" ]; then
			value=
		elif [[ $word == -* ]]; then
			value=$(awk -v word="$word" '$1 == word || $2 == word { print $3 }' <<<"$options")
		elif [ -z "$command" ] && grep -qxF -- "$word" <<<"$commands"; then
			command=$word
			options=$(_calltrail_options "$tool" "$command")
		elif "$tool" ${command:+"$command"} --help | grep -q '^usage:.*PROGRAM'; then
			# The rest of the line is the program's.
			compopt -o default 2>/dev/null
			if declare -F _command_offset >/dev/null; then _command_offset "$i"; fi
			return
		fi
	done

	if [ -n "$value" ]; then
		_calltrail_value "$value"
	elif [[ $current == -* ]]; then
		_calltrail_reply -W "$(cut -d ' ' -f 1 <<<"$options")"
	elif [ -z "$command" ] && [[ $current != [./~]* && $current != */* ]]; then
		_calltrail_reply -W "$commands"
		[ ${#COMPREPLY[@]} -gt 0 ] || _calltrail_reply -c
	else
		compopt -o filenames 2>/dev/null
		case $("$tool" ${command:+"$command"} --help | head -n 1) in
		*PROGRAM*) _calltrail_reply -c ;;
		*FILE*) _calltrail_reply -f ;;
		esac
	fi
}

complete -F _calltrail calltrail
