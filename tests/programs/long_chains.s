# A library with more code on its stacks than the unwinder's tables hold. Each call of `spin` goes
# down the next of CHAINS chains of LINKS functions, whose frames differ in size, to `chain_end`.
	.macro link
	.p2align 7
	.type link\@, @function
link\@:	.cfi_startproc
	sub $8 + 16 * (\@ % 5), %rsp
	.cfi_def_cfa_offset 16 + 16 * (\@ % 5)
	call 1f
	add $8 + 16 * (\@ % 5), %rsp
	.cfi_def_cfa_offset 8
	ret
	.cfi_endproc
	.size link\@, . - link\@
	.p2align 7
1:
	.endm

	.text
	.p2align 7
chains:	.rept CHAINS
	.rept LINKS
	link
	.endr
	.cfi_startproc
	jmp chain_end
	.cfi_endproc
	.p2align 7
	.endr

	.type chain_end, @function
chain_end: .cfi_startproc
	dec %rdi
	jnz chain_end
	ret
	.cfi_endproc
	.size chain_end, . - chain_end

next_chain: .cfi_startproc
	mov turn(%rip), %eax
	inc %eax
	xor %ecx, %ecx
	cmp $CHAINS, %eax
	cmove %ecx, %eax
	mov %eax, turn(%rip)
	imul $(LINKS + 1) * 128, %rax
	lea chains(%rip), %rcx
	add %rcx, %rax
	jmp *%rax
	.cfi_endproc

	.data
	.globl spin
spin:	.quad next_chain
turn:	.long 0
	.section .note.GNU-stack, "", @progbits
