"""Which part of a prompt a person typed, and whether it names any subject.

A hook asks this before it opens the notebook, so nothing slow is imported here.
"""

# ruff: noqa: RUF001

from __future__ import annotations

import re

# Hosts and editors put their own remarks into a prompt, in elements with these names.
_HOST_REMARK = (
    r"<((?:ide|system|environment|editor|workspace|local-command|task|hook|bash|attached|additional|current)"
    r"[-_](?!description)[\w-]{1,40}+|command-(?:name|message)|user_(?:info|instructions)|turn_aborted)"
    r"(?: [^<>]{0,300}+)?>"
)
# These hold what the person did type.
_AROUND_TYPED = r"</?(?:user_query|command-args)>"

_LONGEST_STEERING = 200
# Yes, no, thanks, go on, try again, commit, and the words that join them. The lists are model-written.
_STEERING = """
    y n yes yep yeah yup no nope ok okay k sure please pls thanks thank thx you go ahead on continue proceed
    do it that this good great fine nice looks sounds lgtm try again retry next done stop wait now and the
    keep going carry resume hello hi hey commit push then
    ja nein bitte danke mach mache machen weiter weitermachen fortfahren fahre fahr fort nochmal noch mal
    einmal versuch versuche es das gut passt genau los jetzt und erneut
    oui non merci continuer continuez poursuis vas allez d accord s il te vous plaît plait stp svp encore
    réessaie bien parfait et
    sí si gracias por favor continúa continua continuar sigue seguir adelante dale vale listo de nuevo otra
    vez intenta inténtalo bueno perfecto sim não obrigado obrigada prossiga segue siga pode tente novamente
    sì grazie per favore vai avanti procedi prosegui riprova va bene
    nee ga door verder doorgaan bedankt graag opnieuw tak nie dalej kontynuuj proszę dzięki dziękuję
    ano ne pokračuj prosím díky fortsätt fortsæt fortsett tack takk nej nei jatka kiitos kyllä folytasd igen
    evet hayır devam et edin lütfen tamam teşekkürler ya lanjut lanjutkan tolong tiếp tục đi vâng
    да нет ок давай дальше далее продолжай продолжайте продолжи продолжить продолжаем пожалуйста спасибо
    хорошо ещё еще раз попробуй снова так ні далі продовжуй дякую ναι συνέχισε
    نعم لا تابع استمر أكمل واصل شكرا حسنا من فضلك ادامه بده بله כן המשך תודה
    네 예 응 아니 아니요 계속 계속해 계속해줘 계속해주세요 계속하세요 해줘 해 줘 주세요 진행 진행해 진행해줘
    진행해주세요 다시 좋아 좋아요 고마워 감사합니다
"""
# The same for scripts without spaces, where a prompt is a run of them.
_UNSPACED_STEERING = """
    继续 繼續 接着 接著 下一步 再试 再試 重试 重試 一次 一下 可以 谢谢 謝謝 没问题 执行 开始
    好 的 是 对 對 行 嗯 请 請 吧 啊 了 做 不
    続けて 続き 続行 続ける 進めて ください 下さい お願い おねがい します して いいえ はい うん もう一度
    ありがとう ございます 了解 です どうぞ 次 を へ ต่อ ทำ เลย ได้ ครับ ค่ะ
"""


def typed_part(prompt: str) -> str:
    """The prompt without what the host added, such as the name of the file that is open."""
    if "</" not in prompt:
        return prompt
    kept, position, unclosed = [], 0, set()
    for opening in re.finditer(_HOST_REMARK, prompt):
        closing = f"</{opening[1]}>"
        if opening.start() < position or closing in unclosed:
            continue
        end = prompt.find(closing, opening.end())
        if end < 0:
            unclosed.add(closing)
        else:
            kept.append(prompt[position : opening.start()])
            position = end + len(closing)
    return re.sub(_AROUND_TYPED, "", " ".join([*kept, prompt[position:]])).strip()


def only_steers(prompt: str) -> bool:
    """Whether it only says to go on, to stop or to commit, or is a host's command such as `/review`."""
    prompt = prompt.strip().lower()
    if len(prompt) > _LONGEST_STEERING:
        return False
    if re.fullmatch(r"/[\w:-]+", prompt):
        return True
    if not prompt.isascii():
        for word in sorted(_UNSPACED_STEERING.split(), key=len, reverse=True):
            prompt = prompt.replace(word, " ")
    return set(_STEERING.split()).issuperset(re.findall(r"\w+", prompt))
