# Written by scripts/export_programs.py.
kind: program
version: 1
name: "mla_decode"
source: "python/wsmodel/_programs/mla_decode.py"
arguments:
  - {"name": "q", "pointer": "bf16", "align": 16, "storage": 0, "elements": 9437184}
  - {"name": "cache", "pointer": "bf16", "align": 16, "storage": 1, "elements": 603979776}
  - {"name": "o", "pointer": "bf16", "align": 16, "storage": 2, "elements": 8388608}
  - {"name": "lse", "pointer": "fp32", "align": 16, "storage": 3, "elements": 16384}
  - {"name": "batch", "type": "i32", "value": 128, "multiple": 1, "varies": true}
  - {"name": "heads", "type": "i32", "value": 128, "multiple": 1, "varies": true}
  - {"name": "pages", "type": "i32", "value": 128, "multiple": 1, "varies": true}
  - {"name": "scale", "type": "fp32", "value": "0.041666666666666664"}
grid: ["((heads+63)/64)", "1", "batch"]
body: |
  %1:i64 = constant 0 @99
  %2:i64 = constant 0 @99
  %3:i64 = constant 0 @99
  %4:i64 = constant 0 @99
  %5:i32 = argument batch @99
  %6:i32 = argument heads @99
  %7:i32 = argument pages @99
  %8:fp32 = argument scale @99
  %9:i32 = constant 576 @112
  %10:i32 = mul %6 %9 @112
  %11:i32 = program_id 0 @33
  %12:i32 = constant 64 @33
  %13:i32 = mul %11 %12 @33
  %14:i32[64] = iota @33
  %15:i32[64] = add %13 %14 @33 rows
  %16:i32 = program_id 1 @34 part
  %17:i32 = grid_size 1 @34 parts
  %18:i32 = program_id 2 @34
  %19:i64 = convert %18 @34 sequence
  %20:i32[512] = iota @35 latent
  %21:i32[64] = iota @35
  %22:i32 = constant 512 @35
  %23:i32[64] = add %22 %21 @35 rotary
  %24:i64 = convert %10 @36
  %25:i64 = mul %19 %24 @36
  %26:i64[64] = convert %15 @36
  %27:i64 = constant 576 @36
  %28:i64[64] = mul %26 %27 @36
  %29:i64[64] = add %25 %28 @36
  %30:i64[64] = add %1 %29 @36
  %31:i64[512] = convert %20 @38
  %32:i64[64;512] = view %30 0 @38
  %33:i64[64;512] = view %31 1 @38
  %34:i64[64;512] = add %32 %33 @38
  %35:i1[64] = lt %15 %6 @38
  %36:bf16 = constant 0.0 @38
  %37:i64[64;512] = add %34 %1 @38
  %38:i1[64;512] = view %35 0 @38
  %39:bf16[64;512] = load q %37 %38 %36 @38 q_latent
  %40:i64[64] = convert %23 @39
  %41:i64[64;64] = view %30 0 @39
  %42:i64[64;64] = view %40 1 @39
  %43:i64[64;64] = add %41 %42 @39
  %44:i1[64] = lt %15 %6 @39
  %45:bf16 = constant 0.0 @39
  %46:i64[64;64] = add %43 %1 @39
  %47:i1[64;64] = view %44 0 @39
  %48:bf16[64;64] = load q %46 %47 %45 @39 q_rotary
  %49:i32 = constant 64 @41
  %50:i32 = mul %7 %49 @41 length
  %51:i32 = constant 64 @42
  %52:i32 = mul %51 %17 @42
  %53:i32 = constant 1 @42
  %54:i32 = sub %52 %53 @42
  %55:i32 = add %50 %54 @42
  %56:i32 = div %55 %52 @42
  %57:i32 = constant 64 @42
  %58:i32 = mul %56 %57 @42 share
  %59:fp32 = constant -1e+30 @45
  %60:fp32[64] = view %59 @45 top
  %61:fp32 = constant 0.0 @45
  %62:fp32[64;64] = view %61 @45 totals
  %63:fp32 = constant 0.0 @46
  %64:fp32[64;512] = view %63 @46 sums
  %65:i32 = mul %16 %58 @47
  %66:i32 = constant 1 @47
  %67:i32 = add %16 %66 @47
  %68:i32 = mul %67 %58 @47
  %69:i32 = min %50 %68 @47
  %70:i32 = constant 64 @47
  %71:i32 %72:fp32[64] %73:fp32[64;64] %74:fp32[64;512] = for %65 %69 %70 %60 %62 %64 @47
  %75:i32[64] = iota @48
  %76:i32[64] = add %71 %75 @48 keys
  %77:i1[64] = lt %76 %50 @49 inside
  %78:i32 = constant 64 @52
  %79:i32 = rem %71 %78 @52
  %80:i32[64] = iota @52
  %81:i32[64] = add %79 %80 @52 tokens
  %82:i64 = convert %7 @53
  %83:i64 = mul %19 %82 @53
  %84:i32 = constant 64 @53
  %85:i32 = div %71 %84 @53
  %86:i64 = convert %85 @53
  %87:i64 = add %83 %86 @53 page
  %88:i64 = constant 36864 @56
  %89:i64 = mul %87 %88 @56
  %90:i64 = add %2 %89 @56
  %91:i64[64] = convert %81 @56
  %92:i64 = constant 576 @56
  %93:i64[64] = mul %91 %92 @56
  %94:i64[64] = add %2 %93 @56
  %95:i64[512] = convert %20 @59
  %96:i64[64;512] = view %94 0 @59
  %97:i64[64;512] = view %95 1 @59
  %98:i64[64;512] = add %96 %97 @59
  %99:bf16 = constant 0.0 @59
  %100:i64[64;512] = add %98 %90 @59
  %101:i1[64;512] = view %77 0 @59
  %102:bf16[64;512] = load cache %100 %101 %99 @59 values
  %103:bf16[512;64] = view %102 1 0 @60
  %104:i64[64] = convert %23 @60
  %105:i64[64;64] = view %94 0 @60
  %106:i64[64;64] = view %104 1 @60
  %107:i64[64;64] = add %105 %106 @60
  %108:bf16 = constant 0.0 @60
  %109:i64[64;64] = add %107 %90 @60
  %110:i1[64;64] = view %77 0 @60
  %111:bf16[64;64] = load cache %109 %110 %108 @60
  %112:bf16[64;64] = view %111 1 0 @60
  %113:fp32 = constant 0.0 @60
  %114:fp32[64;64] = dot %48 %112 %113 @60
  %115:fp32[64;64] = dot %39 %103 %114 @60 scores
  %116:fp32 = constant 1.4426950408889634 @61
  %117:fp32 = mul %8 %116 @61
  %118:fp32[64;64] = mul %115 %117 @61 scores
  %119:i32 = constant 64 @62
  %120:i32 = add %71 %119 @62
  %121:i1 = lt %50 %120 @62
  if %121 @62
  %122:fp32 = constant -inf @63
  %123:i1[64;64] = view %77 1 @63
  %124:fp32[64;64] = select %123 %118 %122 @63 scores
  else %124 @62
  %125:fp32[64;64] = end %118 @62
  %126:fp32[64] = reduce max 1 %125 @64
  %127:fp32[64] = max %72 %126 @64 new_top
  %128:fp32[64;64] = view %127 0 @65
  %129:fp32[64;64] = sub %125 %128 @65
  %130:fp32[64;64] = exp2 %129 @65 weights
  %131:fp32[64] = sub %72 %127 @65
  %132:fp32[64] = exp2 %131 @65 kept
  %133:fp32[64;64] = view %132 0 @66
  %134:fp32[64;64] = mul %73 %133 @66
  %135:fp32[64;64] = add %134 %130 @66 totals
  %136:bf16[64;64] = convert %130 @67
  %137:fp32[64;512] = view %132 0 @67
  %138:fp32[64;512] = mul %74 %137 @67
  %139:fp32[64;512] = dot %136 %102 %138 @67 sums
  %140:fp32[64] %141:fp32[64;64] %142:fp32[64;512] = end %127 %135 %139 @47
  %143:fp32[64] = reduce add 1 %141 @68 total
  %144:i64 = convert %17 @69
  %145:i64 = mul %19 %144 @69
  %146:i64 = convert %16 @69
  %147:i64 = add %145 %146 @69
  %148:i64 = convert %6 @69
  %149:i64 = mul %147 %148 @69
  %150:i64[64] = convert %15 @69
  %151:i64[64] = add %149 %150 @69 place
  %152:i64[64] = add %4 %151 @70
  %153:fp32[64] = log2 %143 @70
  %154:fp32[64] = add %140 %153 @70
  %155:fp32 = constant 1.4426950408889634 @70
  %156:fp32[64] = div %154 %155 @70
  %157:i1[64] = lt %15 %6 @70
  %158:i64[64] = add %152 %4 @70
  store lse %158 %157 %156 @70
  %159:i64 = constant 512 @72
  %160:i64[64] = mul %151 %159 @72
  %161:i64[64] = add %3 %160 @72
  %162:i64[512] = convert %20 @72
  %163:i64[64;512] = view %161 0 @72
  %164:i64[64;512] = view %162 1 @72
  %165:i64[64;512] = add %163 %164 @72
  %166:fp32 = constant 0.0 @73
  %167:i1[64] = lt %166 %143 @73
  %168:fp32 = constant 1.0 @73
  %169:fp32[64] = div %168 %143 @73
  %170:fp32 = constant 0.0 @73
  %171:fp32[64] = select %167 %169 %170 @73
  %172:fp32[64;512] = view %171 0 @73
  %173:fp32[64;512] = mul %142 %172 @73
  %174:i1[64] = lt %15 %6 @74
  %175:bf16[64;512] = convert %173 @71
  %176:i64[64;512] = add %165 %3 @71
  %177:i1[64;512] = view %174 0 @71
  store o %176 %177 %175 @71
