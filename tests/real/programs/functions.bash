# Functions, subshells, pipes, traps and errors, which bash leaves by longjmp.
fib() { if (($1 < 2)); then echo "$1"; else echo $(($(fib $(($1 - 1))) + $(fib $(($1 - 2))))); fi; }
early() { for word; do [[ $word == b* ]] && return 4; done; }
trap 'echo trapped' USR1
trap 'echo leaving' EXIT

fib 7
early a b c
echo "returned $?"
(cd / && exit 9)
echo "subshell $?"
(: "${unset_variable:?}") 2>/dev/null
echo "error $?"
printf '%s\n' c a b | sort | while read -r line; do echo "<$line>"; done
cat <(echo substituted)
kill -USR1 $$
sleep 0.01 &
wait
exit 5
